package trial

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"

	"tend/internal/lang/stdlib/source"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// Peers is what a test gives of the other nodes.
type Peers struct {
	Members []fleet.Member
	// Exports are by kind.
	Exports map[string][]fleet.Notice
}

func (w *world) giveMembers(v value.Value) error {
	if err := conforms(v, types.List(source.MemberType()), "members"); err != nil {
		return err
	}
	for _, item := range v.Items() {
		get := func(field string) value.Value {
			part, _ := item.Field(field)
			return part
		}
		member := fleet.Member{
			Name: get("name").Str(), Role: cmp.Or(fleet.Role(get("role").Str()), fleet.Client),
			Alive: get("alive").IsNull() || get("alive").Bool(), Labels: textMap(get("labels")), Address: net.JoinHostPort(get("address").Str(), "0"),
		}
		if member.Name == "" || !slices.Contains([]fleet.Role{fleet.Voter, fleet.Learner, fleet.Client}, member.Role) {
			return errors.New(`a member needs a name, and its role is "voter", "learner" or "client"`)
		}
		w.peers.Members = append(w.peers.Members, member)
	}
	slices.SortFunc(w.peers.Members, func(a, b fleet.Member) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// giveExports takes, by node, kind and name, the fields of each export.
func (w *world) giveExports(v value.Value, kinds *schema.Set) error {
	w.peers.Exports = map[string][]fleet.Notice{}
	for node, byKind := range v.All() {
		for kind, byName := range byKind.All() {
			if kinds.Kind(kind.Str()) == nil {
				return fmt.Errorf(`%s is not a kind; write exports = {web1 = {file = {"/path": {content = "…"}}}}`, kind)
			}
			for name, fields := range byName.All() {
				tags, _ := fields.Field("tags")
				own := slices.DeleteFunc(slices.Clone(fields.Entries()), func(field value.Entry) bool { return field.Key.Str() == "tags" })
				body, err := posted.Export{Fields: value.Record(own...), Tags: decl.Texts(tags)}.Encode()
				if err != nil {
					return fmt.Errorf("%s cannot be exported: %w", name, err)
				}
				w.peers.Exports[kind.Str()] = append(w.peers.Exports[kind.Str()], fleet.Notice{Node: node.Str(), Name: name.Str(), Body: []byte(body)})
			}
		}
	}
	return nil
}

func (w *world) members() value.Value {
	if _, given := w.givens["members"]; !given {
		return notGiven(source.Members{}.String(), `members = [{name = "…"}]`)
	}
	return source.MemberList(w.peers.Members)
}

func (w *world) shared(s source.Shared) value.Value {
	byNode, given := w.givens["shared"].Field(s.Name)
	if !given {
		return notGiven(s.String(), "shared = "+nested([]string{s.Name, "node"}))
	}
	var entries []value.Entry
	for node, v := range byNode.All() {
		entries = append(entries, value.Field(node.Str(), posted.Attributed(s.Name, node.Str(), v)))
	}
	return value.Map(entries...)
}

func (r *result) exports(args []value.Value) (value.Value, error) {
	kind := args[0].Str()
	if r.kinds.Kind(kind) == nil {
		return value.Value{}, fmt.Errorf("there is no kind %q", kind)
	}
	var names []string
	for _, name := range r.namesOf(posted.ExportKind) {
		if id := posted.Exported(name); id.Kind == kind {
			names = append(names, id.Name)
		}
	}
	return value.Strs(names), nil
}

func (r *result) exported(args []value.Value) (value.Value, error) {
	poster, err := r.fields([]value.Value{value.Reference(value.Ref{ID: posted.ExportID(args[0].Ref().ID)})})
	if err != nil {
		return value.Value{}, err
	}
	body, _ := poster.Field(posted.BodyField)
	export, err := posted.DecodeExport([]byte(body.Str()))
	return value.Record(append(slices.Clone(export.Fields.Entries()), value.Field("tags", value.Strs(export.Tags)))...), err
}
