# Version 1 of the config file, with every key.
version: 1
manager: puppet
services:
  - name: nginx
    ensure: running
    enable: true
    provider: debian
    hasstatus: false
    pattern: 'nginx: master'
  - name: legacy
    ensure: stopped
    enable: mask
    status: /usr/local/bin/legacy-status
    manager: ansible
packages:
  - name: Python
    version: 3.10
    source: \\fs01\pkgs\python.msi
    install_options: [/qn, {ALLUSERS: 1}]
    provider: windows
  - name: telnet
    ensure: absent
    manager: salt
pidfiles:
  - path: /run/app.pid
    program: /usr/bin/app
ignore:
  - id: pidfile-stale:/run/old-*.pid
    reason: removed in the next release
    expires: 2027-01-31
