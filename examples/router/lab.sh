# Sourced by try.sh. It wires two hosts, each a network namespace, to the namespace that it runs in:
#
#   inside 10.0.1.2 -- lan0 [router] wan0 -- 192.0.2.2 outside, which also has 198.51.100.1
#
# The router's ends are left down and bare: they are for tend to set up.

# serve HOST PORT answers each connection with the address that it came from.
serve() {
  # shellcheck disable=SC2016 # perl expands these
  ip netns exec "$1" perl -MIO::Socket::INET -e '
    my $server = IO::Socket::INET->new(LocalPort => $ARGV[0], Listen => 16) or die $!;
    exit if fork;
    while (my $client = $server->accept) { print $client $client->peerhost, "\n" }
  ' "$2" >/dev/null 2>&1
}

# ask HOST ADDRESS PORT prints the server's answer.
ask() {
  ip netns exec "$1" timeout 0.5 bash -c "cat </dev/tcp/$2/$3" 2>/dev/null
}

wire_host() {
  ip netns add "$1"
  ip link add "$2" type veth peer name eth0 netns "$1"
  ip -n "$1" address add "$3" dev eth0
  ip -n "$1" link set eth0 up
  ip -n "$1" link set lo up
}

build_lab() {
  wire_host inside lan0 10.0.1.2/24
  wire_host outside wan0 192.0.2.2/24
  ip -n inside route add default via 10.0.1.1
  ip -n outside address add 198.51.100.1/32 dev lo
  serve inside 8080
  serve outside 7000
}

# traffic_flows succeeds if the inside reaches the far address through NAT, and the outside reaches the forwarded port.
traffic_flows() {
  [ "$(ask inside 198.51.100.1 7000)" = 192.0.2.1 ] && [ "$(ask outside 192.0.2.1 80)" = 192.0.2.2 ]
}
