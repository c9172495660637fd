<domain type="kvm">
  <memory unit="KiB">1048576</memory>
  <vcpu current="1">16</vcpu>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
    <boot dev="hd"/>
  </os>
  <features>
    <acpi/>
    <apic/>
  </features>
  <cpu mode="host-passthrough">
    <topology sockets="16" cores="1" threads="1"/>
  </cpu>
  <clock offset="utc"/>
  <devices>
    <disk type="file" device="cdrom">
      <target dev="sda" bus="sata"/>
      <readonly/>
    </disk>
    <controller type="pci" index="0" model="pcie-root"/>
    <controller type="scsi" index="0" model="virtio-scsi"/>
    <controller type="usb" model="none"/>
    <serial type="pty"/>
    <channel type="unix">
      <target type="virtio" name="org.qemu.guest_agent.0"/>
    </channel>
    <!-- Some cloud images do not boot without a screen. Only libvirt's clients can open it. -->
    <video>
      <model type="vga"/>
    </video>
    <graphics type="vnc">
      <listen type="none"/>
    </graphics>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
    </rng>
    <!-- Without a period, the guest tells how much memory it uses only as it boots. -->
    <memballoon model="virtio">
      <stats period="10"/>
    </memballoon>
  </devices>
</domain>
