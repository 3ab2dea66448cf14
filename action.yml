name: cargo-lineage
description: Find loops that deepen a lazy dataflow value until it overflows the stack, in Rust, Python and Scala

inputs:
  args:
    description: Additional arguments, split at spaces, such as `-D warnings`
    default: ""
  working-directory:
    description: The directory to check
    default: .
  sarif-file:
    description: The path of an additional SARIF report, relative to the working directory
    default: ""

runs:
  using: composite
  steps:
    # A vendored action is inside the checked repository, whose Cargo workspace, Cargo configuration
    # and toolchain file must not apply to the build.
    - id: source
      name: Copy the source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        source_directory="$RUNNER_TEMP/cargo-lineage-source"
        mkdir -p "$source_directory"
        cp -R Cargo.toml Cargo.lock lints.md src "$source_directory"
        cd "$source_directory" || exit
        digest=$(find Cargo.* lints.md src -type f -print0 | sort -z | xargs -0 git hash-object | git hash-object --stdin)
        echo "key=cargo-lineage-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$digest" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v6
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ runner.temp }}/cargo-lineage

    - name: Install
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$RUNNER_TEMP/cargo-lineage-source" || exit
        cargo install --locked --path . --root "$RUNNER_TEMP/cargo-lineage"

    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ runner.temp }}/cargo-lineage

    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        read -ra args <<<"${INPUT_ARGS//$'\n'/ }"
        lineage="$RUNNER_TEMP/cargo-lineage/bin/cargo-lineage"
        if [[ -n $SARIF_FILE ]]; then
          "$lineage" --message-format sarif "${args[@]}" >"$SARIF_FILE" || [[ $? == 1 ]]
        fi
        "$lineage" --message-format github "${args[@]}"
