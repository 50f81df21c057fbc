<!-- Debezium's and Apicurio's poms name repositories of their own. Block them: Maven's default one has every jar. -->
<settings>
  <mirrors>
    <mirror>
      <id>blocked</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///nonexistent</url>
      <blocked>true</blocked>
    </mirror>
  </mirrors>
</settings>
