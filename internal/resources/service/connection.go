package service

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	busName          = "org.freedesktop.systemd1"
	managerInterface = busName + ".Manager"
	managerObject    = dbus.ObjectPath("/org/freedesktop/systemd1")
)

// dial connects to systemd. Root uses the private socket, which needs no bus
// and outlasts a restart of one; other users have only the system bus.
func dial(ctx context.Context, privateSocket string, signals dbus.SignalHandler) (conn *dbus.Conn, err error) {
	greet := greetDirectly
	if os.Geteuid() == 0 {
		conn, err = dbus.Dial("unix:path="+dbus.EscapeBusAddressValue(privateSocket), dbus.WithSignalHandler(signals))
	} else {
		greet = greetThroughBus
		conn, err = dbus.SystemBusPrivate(dbus.WithSignalHandler(signals))
	}
	if err != nil {
		return nil, err
	}
	// The handshake takes no context, and the connection must outlive this one.
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err == nil {
		err = greet(ctx, conn)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// greetDirectly pings until there is an answer: systemd overlooks a message
// that arrives together with the end of the handshake, until another follows.
func greetDirectly(ctx context.Context, conn *dbus.Conn) error {
	for patience := 2 * time.Millisecond; ; patience *= 2 {
		attempt, cancel := context.WithTimeout(ctx, patience)
		err := conn.Object(busName, managerObject).CallWithContext(attempt, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}

// greetThroughBus asks for the signals that a direct connection gets unasked.
func greetThroughBus(ctx context.Context, conn *dbus.Conn) error {
	if err := conn.Hello(); err != nil {
		return err
	}
	if err := conn.AddMatchSignalContext(ctx, dbus.WithMatchSender(busName)); err != nil {
		return err
	}
	return conn.Object(busName, managerObject).CallWithContext(ctx, managerInterface+".Subscribe", 0).Err
}

// isRefusal reports whether err is systemd's answer, and not a failure to get one.
func isRefusal(err error) bool { return errorName(err) != "" }

func errorName(err error) string {
	refusal, _ := errors.AsType[dbus.Error](err)
	return refusal.Name
}
