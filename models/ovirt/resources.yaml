# Networks, profiles, tags and affinity groups: a part of ../ovirt.yaml.
types:
  Network:
    doc: A logical network.
    list: network
    fields:
      id: string
      name: string
      description: string
      data_center: Link
      vlan: Vlan
      mtu: integer
      required: boolean
      external_provider: Link
      external_provider_physical_network: Link
  Vlan:
    doc: A network's tag. Without an id, it takes the tag away.
    fields: { id: integer }
  VnicProfile:
    doc: A way to connect to a network.
    list: vnic_profile
    fields: { id: string, name: string, description: string, network: Link, port_mirroring: boolean }
  Tag:
    doc: A label that VMs can carry.
    list: tag
    fields: { id: string, name: string, description: string, parent: Link }
  AffinityGroup:
    doc: VMs that the scheduler keeps together or apart, and on or off some hosts.
    list: affinity_group
    fields:
      id: string
      name: string
      description: string
      vms_rule: AffinityRule
      hosts_rule: AffinityRule
      vms: VmLinks
      hosts: HostLinks
  AffinityRule:
    doc: One half of an affinity group. It is switched on only together with `positive`.
    fields: { enabled: boolean, positive: boolean, enforcing: boolean }

operations:
  list_vms_following: { request: GET /vms, query: { follow: string, search: string }, reply: Vms, repeat: safe }

  list_cluster_networks: { request: "GET /clusters/{cluster}/networks", reply: Networks, repeat: safe }
  list_networks: { request: GET /networks, reply: Networks, repeat: safe }
  get_network: { request: "GET /networks/{network}", reply: Network, repeat: safe }
  add_network:
    doc: It makes a vNIC profile too and, with `external_provider`, the provider's network.
    request: POST /networks
    body: Network
    reply: Network
    repeat: recoverable
  update_network:
    doc: It does not reach the provider's network.
    request: PUT /networks/{network}
    body: Network
    reply: Network
    repeat: safe
  remove_network:
    doc: It takes the network's profiles along, and leaves the provider's network.
    request: DELETE /networks/{network}
    reply: Action
    repeat: recoverable
  attach_network:
    doc: Unless `required` is false, hosts that lack the network stop being operational.
    request: POST /clusters/{cluster}/networks
    body: Network
    reply: Network
    repeat: recoverable
  detach_network: { request: "DELETE /clusters/{cluster}/networks/{network}", reply: Action, repeat: recoverable }

  list_vnic_profiles: { request: GET /vnicprofiles, reply: VnicProfiles, repeat: safe }
  get_vnic_profile: { request: "GET /vnicprofiles/{profile}", reply: VnicProfile, repeat: safe }
  add_vnic_profile: { request: POST /vnicprofiles, body: VnicProfile, reply: VnicProfile, repeat: recoverable }
  update_vnic_profile: { request: "PUT /vnicprofiles/{profile}", body: VnicProfile, reply: VnicProfile, repeat: safe }
  remove_vnic_profile: { request: "DELETE /vnicprofiles/{profile}", reply: Action, repeat: recoverable }

  list_tags: { request: GET /tags, reply: Tags, repeat: safe }
  add_tag: { request: POST /tags, body: Tag, reply: Tag, repeat: recoverable }
  get_tag: { request: "GET /tags/{tag}", reply: Tag, repeat: safe }
  update_tag: { request: "PUT /tags/{tag}", body: Tag, reply: Tag, repeat: safe }
  remove_tag:
    doc: It also removes the tags below it, and takes them all off whatever carries them.
    request: DELETE /tags/{tag}
    reply: Action
    repeat: recoverable

  list_affinity_groups: { request: "GET /clusters/{cluster}/affinitygroups", reply: AffinityGroups, repeat: safe }
  add_affinity_group:
    request: POST /clusters/{cluster}/affinitygroups
    body: AffinityGroup
    reply: AffinityGroup
    repeat: recoverable
  update_affinity_group:
    doc: A list of members replaces the old one.
    request: PUT /clusters/{cluster}/affinitygroups/{group}
    body: AffinityGroup
    reply: AffinityGroup
    repeat: safe
  join_affinity_group:
    request: POST /clusters/{cluster}/affinitygroups/{group}/vms
    body: Link
    reply: Link
    repeat: recoverable
  remove_affinity_group:
    { request: "DELETE /clusters/{cluster}/affinitygroups/{group}", reply: Action, repeat: recoverable }
