# Eight leaves in pairs and two spines, from one design. The addresses are reserved for documentation.
network:
  hosts:
    Spine[01:02]:
    Leaf[01:06]:
  children:
    border:
      hosts:
        Leaf07: {outside: 198.51.100.0/31, provider: 198.51.100.1}
        Leaf08: {outside: 198.51.100.2/31, provider: 198.51.100.3}
