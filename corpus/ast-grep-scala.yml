id: assigned-in-loop
language: scala
severity: warning
message: a variable is assigned in a loop
rule:
  kind: assignment_expression
  inside:
    stopBy: end
    any: [{kind: while_expression}, {kind: do_while_expression}, {kind: for_expression}]
