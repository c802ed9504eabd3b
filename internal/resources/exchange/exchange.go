// Package exchange has the kinds that post to other nodes.
package exchange

import (
	"errors"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/resource"
)

// Kinds lists the package's kinds.
func Kinds(link *fleet.Link) []resource.Kind {
	return []resource.Kind{
		{Name: posted.ExportKind, Doc: exportDoc, Example: exportExample, New: func() resource.Spec {
			e := &export{}
			e.notice = notice{link: link, content: e}
			return e
		}},
		{Name: posted.ShareKind, Doc: shareDoc, Example: shareExample, New: func() resource.Spec {
			s := &share{}
			s.notice = notice{link: link, content: s}
			return s
		}},
	}
}

// export is what an export statement declares. The language has checked and encoded its body.
type export struct {
	Name string `tend:"name,name" doc:"The kind and the name of what is exported, with a colon between them."`
	Body string `tend:"body,required" doc:"The exported fields as they cross the cluster. The statement sets it."`
	notice
}

func (e *export) address() fleet.Address {
	id := posted.Exported(e.Name)
	return fleet.Address{Topic: fleet.Topic{Class: fleet.Exports, Subject: id.Kind}, Name: id.Name}
}

func (e *export) body() string { return e.Body }

type share struct {
	Name  string        `tend:"name,name" doc:"What other nodes ask for with cluster.shared."`
	Value resource.Data `tend:"value,required" doc:"Plain data: a scalar, or lists, maps and records of such."`
	notice
}

func (s *share) address() fleet.Address {
	return fleet.Address{Topic: fleet.Topic{Class: fleet.Shares, Subject: s.Name}}
}

func (s *share) body() string { return posted.Share(s.Value.JSON) }

// content is what tells the two kinds apart.
type content interface {
	address() fleet.Address
	body() string
}

// notice is all that they share.
type notice struct {
	Grace   *time.Duration `tend:"grace" doc:"How long it outlasts this node's last sign of life, in whole seconds. Unset, --export-grace decides."`
	Forever bool           `tend:"forever" doc:"Keep it however long this node is gone, until the node is removed from the cluster."`

	link    *fleet.Link
	content content
}

func (n *notice) Validate() error {
	var faults []error
	if size := len(n.content.body()); size > fleet.MostBytes {
		faults = append(faults, resource.Invalid("", "takes %d bytes, and at most %d can cross the cluster", size, fleet.MostBytes))
	}
	switch {
	case n.Grace == nil:
	case n.Forever:
		faults = append(faults, resource.Invalid("grace", "cannot be set together with forever"))
	case *n.Grace < time.Second || *n.Grace%time.Second != 0:
		faults = append(faults, resource.Invalid("grace", "must be a whole number of seconds, and at least 1s"))
	}
	return errors.Join(faults...)
}

func (n *notice) grace() fleet.Grace {
	switch {
	case n.Forever:
		return fleet.Forever
	case n.Grace == nil:
		return fleet.DefaultGrace
	}
	return fleet.Grace(*n.Grace / time.Second)
}
