<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="hostmend" tests="21" failures="4" errors="3" skipped="4">
  <testsuite name="initscript" hostname="node1" timestamp="2026-03-01T12:00:00" tests="12" failures="1" errors="2" skipped="2">
    <testcase name="init-false-running:queue" classname="node1.initscript">
      <failure message="The script says running whatever the daemon does." type="warning"><![CDATA[WARNING  init-false-running:queue
  The script says running whatever the daemon does.

    seen      running
    actual    stopped

  Rehearsal
    state    exit  should be
    running  0     0
  ! stopped  0     3

  Fix (disruptive, cannot be undone): Pass the result on
    A package upgrade will ask about the edited script.
    1. Edit /etc/init.d/queue
       --- /etc/init.d/queue
       +++ /etc/init.d/queue
       @@ -1 +1 @@
       -exit 0
       +exit $?
    2. Restart it
       service queue 'restart now'
    The finding stays until the manifest has this:

      service { 'queue':
        hasstatus => true,
      }

  Further advice: Tell its packager

mail packager <<EOF
status always exits 0
EOF]]></failure>
    </testcase>
    <testcase name="backup" classname="node1.initscript">
      <error message="not checked: permission denied" type="unchecked"><![CDATA[run as root]]></error>
    </testcase>
    <testcase name="vault" classname="node1.initscript">
      <error message="not checked: permission denied" type="unchecked"><![CDATA[run as root]]></error>
    </testcase>
    <testcase name="init-no-status:legacy" classname="node1.initscript">
      <skipped message="ignored: retired in May (until 2026-05-31)"></skipped>
    </testcase>
    <testcase name="atd" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="cron" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="dbus" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="exim4" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="nginx" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="rsyslog" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="ssh" classname="node1.initscript">
      <system-out>running, and says so</system-out>
    </testcase>
    <testcase name="halt" classname="node1.initscript">
      <skipped message="a shutdown script"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="launchd" hostname="node1" timestamp="2026-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="1">
    <testcase name="launchd" classname="node1.launchd">
      <skipped message="for another system"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="msi" hostname="node1" timestamp="2026-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="1">
    <testcase name="msi" classname="node1.msi">
      <skipped message="for another system"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="pidfile" hostname="node1" timestamp="2026-03-01T12:00:00" tests="3" failures="1" errors="0" skipped="0">
    <testcase name="pidfile-reused:/run/app.pid" classname="node1.pidfile">
      <failure message="The pidfile of app names an unrelated process, so `service app status` says running and Puppet never starts it." type="error"><![CDATA[ERROR  pidfile-reused:/run/app.pid
  The pidfile of app names an unrelated process, so `service app status` says
  running and Puppet never starts it.

    declared  running (Service[app], site.pp:12)
    seen      running: `status` exits 0 <- wrong
    actual    stopped: PID 812 is sleep

  - PID 812 runs /usr/bin/sleep, and started after the pidfile was written
  - No process runs /usr/sbin/app

  Fix (safe, can be undone): Remove /run/app.pid
    1. Remove /run/app.pid, keeping a backup]]></failure>
    </testcase>
    <testcase name="pidfile-stale:/run/old.pid" classname="node1.pidfile">
      <system-out>NOTE  pidfile-stale:/run/old.pid&#xA;  A leftover that nothing claims.</system-out>
    </testcase>
    <testcase name="/run/crond.pid" classname="node1.pidfile">
      <system-out>names cron</system-out>
    </testcase>
  </testsuite>
  <testsuite name="systemd" hostname="node1" timestamp="2026-03-01T12:00:00" tests="1" failures="1" errors="0" skipped="0">
    <testcase name="systemd-start-fails:web.service" classname="node1.systemd">
      <failure message="web cannot start: port 80 is held by PID 77, ruby." type="error"><![CDATA[ERROR  systemd-start-fails:web.service
  web cannot start: port 80 is held by PID 77, ruby.

    because   port-taken
    actual    stopped: its last start failed

  Fix (disruptive, cannot be undone): Start web]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="verdicts" hostname="node1" timestamp="2026-03-01T12:00:00" tests="3" failures="1" errors="1" skipped="0">
    <testcase name="cron" classname="node1.verdicts">
      <system-out>ok: running</system-out>
    </testcase>
    <testcase name="vault" classname="node1.verdicts">
      <error message="not checked: permission denied" type="unchecked"></error>
    </testcase>
    <testcase name="web" classname="node1.verdicts">
      <failure message="fault: stopped (systemd-start-fails:web.service)" type="fault"></failure>
    </testcase>
  </testsuite>
</testsuites>
