--- &id001 !ruby/object:Puppet::Resource::Catalog
  aliases: {}
  applying: false
  edges: 
    - !ruby/object:Puppet::Relationship
      source: &id002 !ruby/object:Puppet::Resource
        catalog: *id001
        parameters: 
          !ruby/sym name: main
        title: !ruby/sym main
        type: Class
      target: &id003 !ruby/object:Puppet::Resource
        catalog: *id001
        exported: false
        file: /etc/puppet/manifests/site.pp
        line: 12
        parameters: 
          !ruby/sym name: puppet
          !ruby/sym ensure: stopped
          !ruby/sym hasstatus: false
          !ruby/sym pattern: puppetd
          !ruby/sym require: !ruby/object:Puppet::Resource
            catalog: *id001
            parameters: {}
            title: other
            type: Service
        title: agent
        type: Service
  name: old.example.test
  resource_table: 
    ? 
      - Class
      - main
    : *id002
    ? 
      - Service
      - agent
    : *id003
    ? 
      - Service
      - puppet
    : *id003
  version: 1330000000
