<?xml version="1.0" encoding="UTF-8"?>
<manifest xmlns="http://www.imsglobal.org/xsd/imscp_v1p1" identifier="worked-quizzes">
  <metadata>
    <schema>QTIv2.1</schema>
    <schemaversion>2.0</schemaversion>
  </metadata>
  <organizations/>
  <resources>
    <resource identifier="bank" type="imsqti_test_xmlv2p1" href="qti21/bank.xml">
      <file href="qti21/bank.xml"/>
      {% for id in ids %}
      <dependency identifierref="{{ id }}"/>
      {% endfor %}
    </resource>
    {% for id in ids %}
    <resource identifier="{{ id }}" type="imsqti_item_xmlv2p1" href="qti21/{{ id }}.xml">
      <file href="qti21/{{ id }}.xml"/>
    </resource>
    {% endfor %}
  </resources>
</manifest>
