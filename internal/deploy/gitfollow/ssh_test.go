package gitfollow

import (
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func (l *lab) hostKey() ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	l.must(err)
	signer, err := ssh.NewSignerFromKey(key)
	l.must(err)
	return signer
}

// serveSSH serves the lab's repository, whatever is asked for, to the holder of one key.
func (l *lab) serveSSH(host ssh.Signer, authorized *atomic.Pointer[string]) (address string) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if want := authorized.Load(); want == nil || string(ssh.MarshalAuthorizedKey(key)) != *want+"\n" {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	l.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, channels, requests, err := ssh.NewServerConn(conn, config); err == nil {
				go ssh.DiscardRequests(requests)
				for channel := range channels {
					l.uploadPack(channel)
				}
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func (l *lab) uploadPack(offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		// A client that has hung up reports that itself.
		if _ = request.Reply(request.Type == "exec", nil); request.Type != "exec" {
			continue
		}
		command := exec.Command("git", "upload-pack", l.repo)
		command.Stdout, command.Stderr = channel, channel.Stderr()
		if input, err := command.StdinPipe(); err == nil {
			go func() { _, _ = io.Copy(input, channel); input.Close() }()
		}
		if command.Run() == nil {
			_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
		}
		return
	}
}

func overSSH(l *lab) {
	if _, err := exec.LookPath("ssh"); err != nil {
		l.Skip("ssh is not installed")
	}
	var authorized atomic.Pointer[string]
	f, host, setup := l.voter(), l.hostKey(), l.setup()
	address := l.serveSSH(host, &authorized)
	l.push("one")
	setup.URL = "ssh://git@" + address + "/control.git"
	pin := func(address string, key ssh.Signer) Status {
		setup.HostKeys = []string{knownhosts.Line([]string{address}, key.PublicKey())}
		l.configure(setup)
		return l.look(f)
	}
	status := pin(address, host)
	if !strings.Contains(status.Error, "Permission denied") {
		l.Errorf("with a key that the server does not know: %q", status.Error)
	}
	authorized.Store(&status.PublicKey)
	for _, status := range []Status{pin(address, l.hostKey()), pin("git.example.com", host)} {
		if !strings.Contains(status.Error, "Host key verification failed") || l.summary() != "" {
			l.Errorf("with the host keys %q: %q", status.HostKeys, status.Error)
		}
	}
	l.want(pin(address, host), Submitted, "", "one!")
}
