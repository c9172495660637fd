#!/bin/sh
# Fails a plan that deletes anything, interrupts a guest, or has or may have a disruptive or destructive step.
#   tofu plan -out=saved && tofu show -json saved | ./policy.sh
exec jq --slurp -r '
  .[0] | [
    (select(.planned_values == null or .errored) | "this is no finished plan"),
    (.action_invocations[]? | select(.type | IN("glebe_vm_reboot", "glebe_vm_shutdown")) | "\(.address): is invoked"),
    (.resource_changes[]? | .address + ": " + (.change |
      (select(.actions | index("delete")) | "is deleted"),
      (.after.planned_changes | (.disruptive, .destructive) | .[]?),
      (.after_unknown.planned_changes | select(. == true or .disruptive? == true or .destructive? == true) | "is not known yet")))
  ] | select(. != []) | join("\n") + "\n" | halt_error(1)'
