package store_test

import (
	"testing"

	"tend/internal/cluster/store"
)

func FuzzAKeyHasOneOwner(f *testing.F) {
	f.Add("export", "a/b%2F", "n1", "x/y")
	f.Fuzz(func(t *testing.T, class, subject, node, name string) {
		own := store.Own{Class: class, Subject: subject, Node: node, Name: name}
		if got, ok := store.ParseOwn(own.Key()); ok != (node != "") || ok && got != own {
			t.Errorf("%+v came back as %+v", own, got)
		}
		unescaped := store.OwnPrefix + class + "/" + subject + "/" + node + "/" + name
		if got, ok := store.ParseOwn(unescaped); ok && got.Key() != unescaped {
			t.Errorf("%q is a second spelling of %q", unescaped, got.Key())
		}
	})
}
