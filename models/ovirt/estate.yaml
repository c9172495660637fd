# Networks, profiles, tags and affinity groups: a part of ../ovirt.yaml.
types:
  Network:
    doc: A logical network.
    list: network
    fields: { id: string, name: string, data_center: Link, vlan: Vlan, external_provider: Link }
  Vlan:
    doc: A network's tag.
    fields: { id: integer }
  VnicProfile:
    doc: A way to connect to a network.
    list: vnic_profile
    fields: { id: string, name: string, network: Link }
  Tag:
    doc: A label that VMs can carry.
    list: tag
    fields: { id: string, name: string, description: string, parent: Link }

operations:
  list_cluster_networks: { request: "GET /clusters/{cluster}/networks", reply: Networks, repeat: safe }
  list_networks: { request: GET /networks, reply: Networks, repeat: safe }
  list_vnic_profiles: { request: GET /vnicprofiles, reply: VnicProfiles, repeat: safe }

  list_tags: { request: GET /tags, reply: Tags, repeat: safe }
  add_tag: { request: POST /tags, body: Tag, reply: Tag, repeat: recoverable }
