package api

import (
	"io"
	"net"
	"net/netip"
	"testing"
)

func TestOneAddressHasLimitedConnections(t *testing.T) {
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	shared := &fairListener{Listener: port, exempt: func(netip.Addr) bool { return false }, open: map[string]int{}}
	accepted := make(chan net.Conn, 2*mostFromOne)
	go func() {
		for conn, err := shared.Accept(); err == nil; conn, err = shared.Accept() {
			_, _ = conn.Write([]byte{1}) // The other end tells of a failure.
			accepted <- conn
		}
	}()
	isServed := func() bool {
		conn, err := net.Dial("tcp", port.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, err = io.ReadFull(conn, make([]byte, 1))
		return err == nil
	}
	for i := range 2 * mostFromOne {
		if isServed() != (i < 128) {
			t.Fatalf("connection %d is treated wrongly", i+1)
		}
	}
	for range mostFromOne {
		(<-accepted).Close()
	}
	if !isServed() {
		t.Fatal("there is no room once all are closed")
	}
	(<-accepted).Close()
}
