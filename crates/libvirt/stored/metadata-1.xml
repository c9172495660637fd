<domain>
  <metadata>
    <glebe:vm version="1" delete-protected="yes" comment="two&#10;lines" xmlns:glebe="urn:glebe:vm">
      <glebe:unfinished template="/pool/t" disks="a" started="yes"/>
      <glebe:template path="/pool/t" thin="yes"/>
      <glebe:tag name="prod"/>
      <glebe:disk alias="a" origin="copying" path="/pool/a"/>
      <glebe:disk alias="b" origin="template" path="/pool/b"/>
      <glebe:disk alias="c" origin="block" path="/pool/c"/>
      <glebe:disk alias="d" origin="released" path="/pool/d"/>
      <glebe:nic name="nic1" mac="52:54:00:00:00:01"/>
      <glebe:seed path="/pool/s"/>
    </glebe:vm>
  </metadata>
</domain>
