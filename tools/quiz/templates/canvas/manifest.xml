<?xml version="1.0" encoding="UTF-8"?>
<manifest xmlns="http://www.imsglobal.org/xsd/imsccv1p1/imscp_v1p1" identifier="worked-quizzes">
  <metadata>
    <schema>IMS Content</schema>
    <schemaversion>1.1.3</schemaversion>
  </metadata>
  <organizations/>
  <resources>
    {% for id in ids %}
    <resource identifier="{{ id }}" type="imsqti_xmlv1p2">
      <file href="{{ id }}/{{ id }}.xml"/>
      <dependency identifierref="{{ id }}-settings"/>
    </resource>
    <resource identifier="{{ id }}-settings" href="{{ id }}/assessment_meta.xml"
              type="associatedcontent/imscc_xmlv1p1/learning-application-resource">
      <file href="{{ id }}/assessment_meta.xml"/>
    </resource>
    {% endfor %}
  </resources>
</manifest>
