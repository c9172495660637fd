# Spines only pass routes on, and share one AS.
device_type: LeafRouter # SONiC's name for the tier above the racks
model: Accton-AS7726-32X
asn: 64496
fabric_ports: [Ethernet0, Ethernet4] # to leaf1 and leaf2
