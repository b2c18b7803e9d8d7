<?xml version="1.0" encoding="UTF-8"?>
<assessmentTest xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1" identifier="bank" title="{{ title }}">
  <testPart identifier="part" navigationMode="nonlinear" submissionMode="simultaneous">
    <assessmentSection identifier="section" title="Questions" visible="false">
      {% for id in ids %}
      <assessmentItemRef identifier="{{ id }}" href="{{ id }}.xml"/>
      {% endfor %}
    </assessmentSection>
  </testPart>
</assessmentTest>
