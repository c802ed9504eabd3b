package edit

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/edit/keyed"
	"tend/internal/resources/system/internal/edit/tree"
	"tend/resource"
)

type setting struct {
	Label     string        `tend:"label,name" doc:"A name for the edit, and the default for key."`
	Key       string        `tend:"key" doc:"The key. In JSON and YAML, dots lead through nested maps, and \\. is a dot in a name."`
	Value     resource.Data `tend:"value" doc:"A string, number or bool; in JSON and YAML also a list or a map."`
	Section   string        `tend:"section" doc:"The INI section, without its brackets, or for sshd a whole heading such as \"Match User backup\". Unset, the key stands before the first section."`
	Format    string        `tend:"format" enum:"ini,systemd,json,yaml,sshd,plain" doc:"How the file is written. It can be left out where the file's name tells."`
	Separator string        `tend:"separator" doc:"What stands between a new key and its value, such as \"=\" or \": \". Unset, it follows the file's other lines."`
	filePart
}

// guessFormat is empty where the name leaves doubt, as .conf does.
func guessFormat(file string) string {
	name, folder := path.Base(file), path.Dir(file)
	switch strings.ToLower(path.Ext(name)) {
	case ".json":
		return "json"
	case ".yaml", ".yml":
		return "yaml"
	case ".ini", ".cnf", ".repo", ".desktop":
		return "ini"
	case ".service", ".socket", ".timer", ".mount", ".slice", ".target", ".network", ".netdev", ".link":
		return "systemd"
	}
	switch {
	case name == "sshd_config", name == "ssh_config", path.Base(folder) == "sshd_config.d", path.Base(folder) == "ssh_config.d":
		return "sshd"
	case strings.HasPrefix(file, "/etc/systemd/") && path.Ext(name) == ".conf":
		return "systemd"
	case name == "login.defs":
		return "plain"
	}
	return ""
}

func (s *setting) format() string { return cmp.Or(s.Format, guessFormat(s.Path)) }

func (s *setting) key() string { return cmp.Or(s.Key, s.Label) }

func (s *setting) isTree() bool { return s.format() == "json" || s.format() == "yaml" }

func (s *setting) value() value.Value {
	v, _ := data.JSON.Decode("", s.Value.JSON) // it is null when unset
	return v
}

func (s *setting) tree() tree.Setting {
	format := data.Format(strings.ToUpper(s.format()))
	return tree.Setting{Format: format, Path: tree.SplitKey(s.key()), Value: s.value(), Absent: s.State == absent}
}

func (s *setting) keyed() keyed.Setting {
	section := keyed.Section{Dialect: keyed.Dialect(s.format()), Separator: s.Separator, Name: s.Section}
	v := s.value()
	text, _ := v.Text()
	if v.Kind() == value.BoolKind && (section.Dialect == keyed.SSHD || section.Dialect == keyed.Plain) {
		if text = "no"; v.Bool() {
			text = "yes"
		}
	}
	return keyed.Setting{Section: section, Key: s.key(), Value: text, Absent: s.State == absent}
}

func (s *setting) Validate() error {
	f := s.faults()
	f.Refuse(s.State == present && s.Value.JSON == "", "value", "is required")
	switch {
	case s.format() == "":
		f.Refuse(true, "format", "is required, as the file's name does not tell: ini, systemd, json, yaml, sshd or plain")
	case s.isTree():
		f.Refuse(s.Section != "", "section", "is not for JSON or YAML; nest keys with dots")
		f.Refuse(s.Separator != "", "separator", "is not for JSON or YAML")
		f.Refuse(slices.Contains(tree.SplitKey(s.key()), ""), "key", `has an empty name between its dots; \. is a dot in a name`)
	default:
		s.validateKeyed(&f)
	}
	return f.Err()
}

func (s *setting) validateKeyed(f *textedit.Faults) {
	k := s.keyed()
	f.OneLine("value", k.Value)
	f.OneLine("separator", s.Separator)
	f.Refuse(textedit.HasBreak(k.Key) || !k.Reads(), "key", "would not be read back as one key of this format, with this separator")
	f.Refuse(k.Value != strings.Trim(k.Value, " \t"), "value", "must not begin or end with white space, which the file cannot keep")
	f.Refuse(k.Dialect == keyed.Systemd && strings.HasSuffix(k.Value, `\`), "value", "must not end with a backslash, which would take in the next line")
	f.Refuse(k.Dialect == keyed.SSHD && strings.HasPrefix(k.Value, "="), "value", "must not begin with =")
	f.Refuse(s.value().Kind() == value.ListKind || data.IsKeyed(s.value()), "value", "can be a list or a map only in JSON or YAML")
	switch {
	case s.Section == "" || !textedit.HasBreak(s.Section) && k.Section.Reads():
	case k.Dialect == keyed.SSHD:
		f.Refuse(true, "section", `must be a heading, such as "Match User backup"`)
	default:
		f.Refuse(true, "section", "would not be read back as a section of this format")
	}
}

func (s *setting) Relations() resource.Relations {
	r := s.target(s.Path).Relations()
	if !s.isTree() {
		k := s.keyed()
		name := strconv.Quote(k.Dialect.Fold(k.Key))
		if k.Name != "" {
			name += " of [" + k.Folded() + "]"
		}
		r.Owns = append(r.Owns, claim("setting", name, s.Path))
		if root := s.sshdRoot(); root != "" {
			// A purge there may remove what would override the setting.
			r.Follows = append(r.Follows, resource.Path(root+".d"))
		}
		return r
	}
	keys := tree.SplitKey(s.key())
	for depth := 1; depth <= len(keys); depth++ {
		key := claim("setting", strconv.Quote(tree.JoinKey(keys[:depth])), s.Path)
		if depth == len(keys) {
			r.Owns = append(r.Owns, key)
		} else if s.State == present {
			r.Edits = append(r.Edits, key)
		}
	}
	return r
}

func (s *setting) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	if s.isTree() {
		return s.editor.Plan(ctx, env, s.target(s.Path), s.tree())
	}
	plan, err := s.editor.Plan(ctx, env, s.target(s.Path), textedit.Cutter(s.keyed().Cuts))
	if err == nil && s.sshdRoot() != "" {
		if err = s.checkIncludes(ctx, env); err != nil {
			plan.Step = nil
		}
	}
	return plan, err
}

// settingPrior is the way back in one file, for each key that the resource has had there.
type settingPrior struct {
	Sections []sectionPrior `json:"sections,omitempty"`
	Keys     []tree.Prior   `json:"keys,omitempty"`
}

type sectionPrior struct {
	keyed.Section
	Key   string         `json:"key"`
	Hunks textedit.Hunks `json:"hunks"`
}

func (s *setting) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return textedit.Capture(ctx, s.editor, env, s.target(s.Path), earlier, func(doc *textedit.Doc, back *settingPrior) (err error) {
		if s.isTree() {
			back.Keys, err = s.tree().Note(doc, back.Keys)
			return err
		}
		k := s.keyed()
		at := slices.IndexFunc(back.Sections, func(p sectionPrior) bool { return p.Section == k.Section && p.Key == k.Key })
		if at < 0 {
			at, back.Sections = len(back.Sections), append(back.Sections, sectionPrior{Section: k.Section, Key: k.Key})
		}
		return back.Sections[at].Hunks.Note(doc, k.Cuts, k.Spans(doc), true)
	})
}

// Make implements textedit.Edit.
func (p settingPrior) Make(doc *textedit.Doc) (_ *textedit.Doc, all []resource.Change, err error) {
	var changes []resource.Change
	for _, section := range slices.Backward(p.Sections) {
		doc, changes = section.Hunks.Revert(doc, section.Spans)
		all = append(all, changes...)
	}
	for _, key := range slices.Backward(p.Keys) {
		if doc, changes, err = key.Revert(doc); err != nil {
			return nil, nil, err
		}
		all = append(all, changes...)
	}
	return doc, all, nil
}

// Verify implements textedit.Verifier.
func (p settingPrior) Verify(after *textedit.Doc) error {
	if len(p.Keys) == 0 {
		return nil
	}
	return p.Keys[0].Verify(after)
}

func (s *setting) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return textedit.Undo[settingPrior](ctx, s.editor, env, prior)
}
