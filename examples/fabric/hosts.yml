# Two spines and two leaves with EVPN/VXLAN. The addresses are reserved for documentation, so use your own before `plan`.
#
#   glebe fabric validate -i examples/fabric/hosts.yml
#   glebe fabric render -i examples/fabric/hosts.yml --out rendered
#
# A switch's `number` gives its addresses and, on a leaf, its AS: see group_vars.
network:
  children:
    spine:
      hosts:
        spine1: {number: 1}
        spine2: {number: 2}
    leaf:
      hosts:
        leaf1: {number: 11}
        leaf2: {number: 12}
