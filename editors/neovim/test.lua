-- Runs in a Neovim that has the configuration from docs/editors.md and the boosting fixture open.

local TIMEOUT_MS = 60000
local EXPECTED_CODE = "lineage::action-before-checkpoint"

local function wait_until(description, condition)
  assert(vim.wait(TIMEOUT_MS, condition, 20), "timed out waiting for " .. description)
end

local function get_codes()
  return table.concat(vim.tbl_map(function(diagnostic) return diagnostic.code end, vim.diagnostic.get(0)), " ")
end

local function get_hints()
  local labels = vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
  return table.concat(labels, " ")
end

-- Waits for a pulled diagnostic, so that a pushed one that is about to be cleared does not count.
local function wait_for_diagnostic(description)
  wait_until(description, function()
    local client = vim.lsp.get_clients({ name = "lineage", bufnr = 0 })[1]
    local pushed = client and vim.diagnostic.get(0, { namespace = vim.lsp.diagnostic.get_namespace(client.id) })
    return pushed ~= nil and #pushed == 0 and get_codes() == EXPECTED_CODE
  end)
end

local function run_test()
  wait_for_diagnostic("the diagnostic")
  vim.cmd("silent edit")
  wait_for_diagnostic("the diagnostic after :edit")
  local diagnostic = vim.diagnostic.get(0)[1]
  assert(diagnostic.severity == vim.diagnostic.severity.ERROR, "the diagnostic is not an error")

  vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
  wait_until("the fix", function() return vim.bo.modified end)
  wait_until("the diagnostic to clear", function() return get_codes() == "" end)
  wait_until("the hint", function() return get_hints():find("truncated every 20", 1, true) ~= nil end)

  vim.cmd("silent undo")
  wait_for_diagnostic("the diagnostic after undo")
end

local passed, message = pcall(run_test)
print(passed and "neovim: ok\n" or message .. "\ndiagnostics: " .. get_codes() .. "\n")
vim.cmd(passed and "quitall!" or "cquit!")
