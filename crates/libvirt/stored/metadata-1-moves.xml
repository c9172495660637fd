<domain>
  <metadata>
    <glebe:vm version="1" delete-protected="no" comment="" xmlns:glebe="urn:glebe:vm">
      <glebe:clean-seed path="/pool/s"/>
      <glebe:address ip="192.0.2.10"/>
      <glebe:attached id="/pool/data" target="vdb" serial="data"/>
      <glebe:kept-a-disk/>
      <glebe:migration from="kvm1" to="kvm2" autostart="yes"/>
      <glebe:copy from-host="kvm1" from="/pool/a" to-host="kvm2" to="/pool/b"/>
    </glebe:vm>
  </metadata>
</domain>
