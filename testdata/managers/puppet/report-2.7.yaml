--- !ruby/object:Puppet::Transaction::Report
  configuration_version: 1330000000
  host: old.example.test
  kind: apply
  logs: 
    - !ruby/object:Puppet::Util::Log
      file: &id001 /etc/puppet/manifests/site.pp
      level: !ruby/sym err
      line: 20
      message: "Failed to call refresh: undefined method `[]=' for nil:NilClass"
      source: "/Stage[main]//Node[default]/Service[org.example.job]"
      tags: &id002
        - err
      time: 2012-02-23 13:26:40.123456 +01:00
  metrics: 
    resources: !ruby/object:Puppet::Util::Metric
      label: Resources
      name: resources
      values: 
        - - total
          - Total
          - 3
  puppet_version: 2.7.11
  report_format: 2
  resource_statuses: 
    "Service[puppet]": !ruby/object:Puppet::Resource::Status
      changed: true
      events: 
        - !ruby/object:Puppet::Transaction::Event
          audited: false
          desired_value: !ruby/sym stopped
          message: "ensure changed 'running' to 'stopped'"
          name: !ruby/sym service_stopped
          previous_value: :running
          property: ensure
          status: success
        - !ruby/object:Puppet::Transaction::Event
          desired_value: !ruby/sym "false"
          previous_value: !ruby/sym "true"
          property: !binary |-
            ZW5hYmxl
          status: success
      file: *id001
      line: 12
      tags: *id002
    "Service[org.example.job]": !ruby/object:Puppet::Resource::Status
      events: []
      failed: true
      file: *id001
      line: 20
    "Package[Python 2.7]": !ruby/object:Puppet::Resource::Status
      events: 
        - !ruby/object:Puppet::Transaction::Event
          desired_value: !ruby/sym present
          message: "change from absent to present failed: Execution of 'msiexec.exe /qn /norestart /i \\\\fs01\\pkgs\\python 2.7.msi ALLUSERS=1 KEY=\"hunter2 x\"' returned 83: "
          previous_value: !ruby/sym absent
          property: ensure
          status: failure
      failed: true
      file: *id001
      line: 30
  status: failed
  time: 2012-02-23 13:26:39.000000 +01:00
