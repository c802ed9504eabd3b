# Every command writes to /var/log/trail, which so shows the order and number of runs.
Exec { path => ['/usr/bin', '/bin'] }

stage { 'early': before => Stage['main'] }

class prepare {
  exec { 'prepare': command => 'echo prepare >>/var/log/trail && chmod 666 /var/log/trail', creates => '/var/log/trail' }
}

class app::accounts {
  user { 'app': ensure => present, uid => 2100, gid => 'app', groups => ['adm'], home => '/home/app', managehome => true, shell => '/bin/sh', comment => 'The app' }
  group { 'app': ensure => present, gid => 2100 }
  user { 'homeless': ensure => present, password => Sensitive('$6$salt$hunter2hunter2'), expiry => '2040-01-31' }
  user { 'daemonic': ensure => present, system => true }
  user { 'games': ensure => absent }
  package { 'bash': ensure => installed }
  package { 'telnet': ensure => absent }
}

define app::site(Integer $port, String $mode = '0640') {
  file { "/srv/app/sites/${title}.conf": content => "site ${title}\nport ${port}\n", mode => $mode, owner => 'app' }
  exec { "check ${title}": command => "echo check ${title} >>/var/log/trail", refreshonly => true, subscribe => File["/srv/app/sites/${title}.conf"] }
}

class app::config {
  file { '/srv/app/': ensure => directory, mode => '0644', owner => 'app', group => 'app' }
  file { 'settings':
    path    => '/srv/app/app.conf',
    alias   => 'the settings',
    content => "release ${facts['release']}\nhome \${HOME} \\ \"quoted\" ''' \"\"\"\n\ttab é 世界 \r\n\n  no line end",
  }
  file { '/srv/app/sites': ensure => directory, recurse => true, purge => true, force => true }
  app::site { 'blog': port => 80 + Integer($facts['release']) }
  app::site { 'shop': port => 8080, mode => '0600' }
  file { '/srv/app/current': ensure => link, target => '/srv/app/sites' }
  file { '/srv/app/old': ensure => absent, force => true }
  file { '/srv/app/stale': ensure => absent }
  file { '/srv/app/kept': ensure => present, mode => '600' }
  file { '/srv/app/seed': content => "seed ${facts['release']}\n", replace => false, mode => '0640', group => 'app' }
  file { '/srv/app/blob': content => Binary('AP8KgA==') }
  file { '/srv/app/token': content => Sensitive('hunter2'), mode => '0400' }
  file { '/srv/app/copy': ensure => file, source => '/etc/debian_version' }
  file { '/srv/app/banner': ensure => file, source => 'puppet:///modules/extra/banner' }
  file { '/srv/app/touched': ensure => present, owner => 'app' }
  file { '/srv/app/tree': ensure => directory, source => '/srv/origin', recurse => true }
  file { '/srv/app/noop': content => 'never', noop => true, notify => Exec['never'] }
  file { '/srv/app/it\'s "${odd}" [x]': content => '' }
  file { '/etc/systemd/system/app.service':
    content => @(UNIT),
      [Service]
      ExecStartPre=/bin/sh -c 'echo service >>/var/log/trail'
      ExecStart=/bin/sleep infinity

      [Install]
      WantedBy=multi-user.target
      | UNIT
  }
}

class app::service {
  service { 'app': ensure => running, enable => true, hasrestart => true }
  exec { 'announce': command => 'echo announce >>/var/log/trail', refreshonly => true }
}

class app {
  contain app::accounts, app::config, app::service
  Class['app::accounts'] -> Class['app::config'] ~> Class['app::service']
}

class empty {}

class import {
  exec { 'never': command => 'echo never >>/var/log/trail', refreshonly => true }
  exec { 'echo unguarded >>/var/log/trail': subscribe => File['the settings'] }
  exec { 'two commands': command => 'echo main >>/var/log/trail', refresh => 'echo other >>/var/log/trail', subscribe => File['/srv/app/app.conf'] }
  exec { 'as app':
    command     => 'echo "$(id -un) $PWD $GREETING $(umask)" >>/var/log/trail; exit 3',
    user        => 'app',
    cwd         => '/srv/app',
    environment => ['GREETING=a=b c'],
    umask       => '077',
    returns     => [0, 3],
    timeout     => 30,
    onlyif      => ['test -d /srv', 'true # it stays true'],
  }
  exec { 'one unless holds': command => 'echo wrong >>/var/log/trail', unless => ['false', ['test', '-d', '/srv']] }
  exec { 'one path exists': command => 'echo wrong >>/var/log/trail', creates => ['/nowhere', '/srv'] }
  exec { 'words': command => ['sh', '-c', 'echo "$0" >>/var/log/trail', 'two $words'] }

  gadget { 'between': colour => 'red', subscribe => File['settings'] }
  ~> anchor { 'middle': }
  ~> exec { 'through': command => 'echo through >>/var/log/trail', refreshonly => true }

  File['settings'] ~> Class['empty'] ~> exec { 'not through a class': command => 'echo wrong >>/var/log/trail', refreshonly => true }
  notify { 'hello': } ~> exec { 'notified': command => 'echo notified >>/var/log/trail', refreshonly => true }
}

node default {
  include empty, import, app
  class { 'prepare': stage => 'early' }
}
