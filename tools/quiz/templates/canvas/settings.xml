<?xml version="1.0" encoding="UTF-8"?>
<quiz xmlns="http://canvas.instructure.com/xsd/cccv1p0" identifier="{{ id }}">
  <title>{{ quiz.title }}</title>
  {# The description is HTML, so the title is escaped for that and again for XML. #}
  <description>{% filter forceescape %}<p>{{ title }}: a quiz on lesson {{ quiz.lesson.number }}.</p>{% endfilter %}</description>
  <shuffle_answers>true</shuffle_answers>
  <scoring_policy>keep_highest</scoring_policy>
  <quiz_type>practice_quiz</quiz_type>
  <points_possible>{{ quiz.items | length }}</points_possible>
  <show_correct_answers>true</show_correct_answers>
  <allowed_attempts>-1</allowed_attempts>
  <available>false</available>
</quiz>
