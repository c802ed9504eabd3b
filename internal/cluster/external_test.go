package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/cluster/etcdtest"
	"tend/internal/model/fleet"
)

// behindTLS puts a proxy that demands a certificate before a server. One self-signed certificate serves both sides.
func (l *lab) behindTLS(server *etcdtest.Server) External {
	address := l.config("").Listen
	host, _, _ := net.SplitHostPort(address)
	public, key, err := ed25519.GenerateKey(nil)
	l.check(err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(host)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	l.check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	l.check(err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)
	path, roots := filepath.Join(l.TempDir(), "all.pem"), x509.NewCertPool()
	l.check(os.WriteFile(path, text, 0o600))
	roots.AppendCertsFromPEM(text)

	listener, err := tls.Listen("tcp", address, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: roots, NextProtos: []string{"h2"},
	})
	l.check(err)
	l.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := net.Dial("unix", strings.TrimPrefix(server.Endpoint(), "unix://")); err != nil {
				outer.Close()
			} else {
				go relay(inner, outer)
				go relay(outer, inner)
			}
		}
	}()
	return External{Endpoints: []string{"https://" + address}, CA: path, Certificate: path, Key: path}
}

func TestExternalEtcd(t *testing.T) {
	l := newLab(t)
	server := etcdtest.Start(t)
	external := l.behindTLS(server)
	configure := func(name string) Config {
		config := l.config(name)
		config.Listen, config.External = "", external
		return config
	}
	a, b, c := l.start(configure("a")), l.start(configure("b")), l.start(configure("c"))
	if _, err := Start(l.ctx, configure("a")); err == nil || !strings.Contains(err.Error(), "taken") {
		t.Errorf("a second node of a name starts with %v", err)
	}
	awaitAlive := func(want string) {
		t.Helper()
		l.await(want, func() bool {
			census, _ := a.Admin().Members(l.ctx)
			var names []string
			for _, member := range census.Members {
				names = append(names, fmt.Sprint(member.Name, "=", member.Alive))
			}
			return strings.Join(names, " ") == want
		})
	}
	awaitAlive("a=true b=true c=true")

	// A start needs neither the flags nor the store.
	a.stop()
	server.Stop()
	a.config.External = External{}
	a = l.start(a.config)
	server.Resume()
	awaitAlive("a=true b=true c=true")

	l.check(a.Admin().Remove(l.ctx, "b"))
	l.check(c.Admin().Leave(l.ctx))
	awaitAlive("a=true")
	l.await("b to hear", func() bool { return b.Footing().Departed == "removed" })
}

func TestAnExternalEtcdIsLeftToItsOwnTools(t *testing.T) {
	l := newLab(t)
	founder := l.found()
	backup := founder.backup()
	config := l.config("b")
	config.Listen, config.External = "", External{Endpoints: []string{etcdtest.Start(t).Endpoint()}}
	b := l.start(config)
	refuses := func(command, want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", command, err, want)
		}
	}
	const ownTools, noVoters = "etcd's own tools", "no tokens and no voters"
	admin := b.Admin()
	refuses("backup", ownTools, admin.Backup(l.ctx, io.Discard))
	refuses("rotate-ca", ownTools, admin.Rotate(l.ctx, fleet.RotationTerms{}))
	_, err := admin.Snapshot(l.ctx, "manual")
	refuses("snapshot", ownTools, err)
	_, err = admin.Recover(l.ctx, true)
	refuses("recover", ownTools, err)
	_, err = admin.Invite(l.ctx, fleet.TokenOrder{TTL: fleet.Never})
	refuses("token", noVoters, err)
	_, err = admin.Configure(l.ctx, fleet.Settings{Voters: 5})
	refuses("set", noVoters, err)
	b.stop()
	_, err = Restore(l.ctx, config, backup, true)
	refuses("restore", ownTools, err)

	founder.stop()
	founder.config.Init, founder.config.Listen, founder.config.External = false, "", config.External
	_, err = Start(l.ctx, founder.config)
	refuses("--etcd on a member", "an etcd of its own", err)
}
