#!/bin/sh
# Fails a plan that deletes anything, or that has or may have a disruptive or destructive step.
#   tofu plan -out=saved && tofu show -json saved | ./policy.sh
exec jq -r '
  [.resource_changes[]? | .address as $address | .change | (
    (select(.actions | index("delete")) | "is deleted"),
    (.after.planned_changes | (.disruptive, .destructive) | .[]?),
    (.after_unknown.planned_changes | select(. == true or .disruptive? == true or .destructive? == true) | "is not known yet")
  ) | "\($address): \(.)\n"] | add | select(.) | halt_error(1)'
