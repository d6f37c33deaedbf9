<idea-plugin>
  <id>stemcode.jetbrains</id>
  <name>StemCode</name>
  <vendor>StemCode</vendor>
  <description>A local AI coding agent whose every change can be reviewed and undone. It needs the stemcode program.</description>

  <depends>com.intellij.modules.platform</depends>
  <!-- From 2026.2, JCEF is a plugin of its own. -->
  <depends optional="true" config-file="stemcode-jcef.xml">com.intellij.modules.jcef</depends>

  <extensions defaultExtensionNs="com.intellij">
    <toolWindow id="StemCode" anchor="right" icon="/stemcode.svg" factoryClass="stemcode.ide.ChatWindow"/>
    <notificationGroup id="StemCode" displayType="BALLOON"/>
    <projectService serviceImplementation="stemcode.ide.ChatService"/>
    <applicationConfigurable id="stemcode" parentId="tools" displayName="StemCode" instance="stemcode.ide.SettingsPage"/>
  </extensions>

  <actions>
    <group id="StemCode.Menu" text="StemCode" popup="true" icon="/stemcode.svg">
      <action id="StemCode.attach" class="stemcode.ide.ChatAction" text="Send Selection or File to Chat"/>
      <action id="StemCode.explain" class="stemcode.ide.ChatAction" text="Explain"/>
      <action id="StemCode.review" class="stemcode.ide.ChatAction" text="Review"/>
      <action id="StemCode.reviewDiff" class="stemcode.ide.ChatAction" text="Review Uncommitted Changes"/>
      <separator/>
      <action id="StemCode.newChat" class="stemcode.ide.ChatAction" text="New Chat" icon="AllIcons.General.Add"/>
      <action id="StemCode.history" class="stemcode.ide.ChatAction" text="History" icon="AllIcons.Vcs.History"/>
      <action id="StemCode.restart" class="stemcode.ide.ChatAction" text="Restart Agent"/>
      <add-to-group group-id="EditorPopupMenu" anchor="last"/>
      <add-to-group group-id="ProjectViewPopupMenu" anchor="last"/>
      <add-to-group group-id="ToolsMenu" anchor="last"/>
    </group>
  </actions>
</idea-plugin>
