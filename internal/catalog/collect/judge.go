package collect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/confine"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// mostTags and mostEdges bound what one export can cost its collector.
const mostTags, mostEdges = 1000, 1000

// offer is one node's export of one name.
type offer struct {
	fleet.Notice
	// verdict is nil until the offer has been judged as it is now.
	verdict *verdict
	// refusal shows why it is refused, where its name is not held for that.
	refusal slot
}

// verdict is what a collector makes of an offer.
type verdict struct {
	// ignored is set for an export that the collector does not ask for.
	ignored bool
	refused *value.Unknown
	// Export lacks the fields that the collector overrides.
	posted.Export
}

func (c *collector) judge(o *offer) *verdict {
	c.set.judged++
	if !c.nodes[o.Node].trusted || !confine.Matches(c.Pattern, o.Name) {
		return &verdict{ignored: true}
	}
	export, err := posted.DecodeExport(o.Body)
	if err != nil {
		return c.refuse(o, "", err)
	}
	if slices.ContainsFunc(c.Tagged, func(tag string) bool { return !slices.Contains(export.Tags, tag) }) {
		return &verdict{ignored: true}
	}
	theirs := slices.DeleteFunc(slices.Clone(export.Fields.Entries()), func(field value.Entry) bool {
		return field.Value.IsNull() || decl.Find(c.Fields, field.Key.Str()) != nil
	})
	export.Fields = value.Record(theirs...)
	if err := c.checkForm(o.Name, export); err != nil {
		return c.refuse(o, "", err)
	}
	if words := c.policy.Lacks(theirs, export.Edges); len(words) > 0 {
		hint := fmt.Sprintf("to trust every exporter with that, write allow = %s", value.Strs(slices.Concat(c.Allow, words)))
		return c.refuse(o, hint, fmt.Errorf("it sets %s, which the collector does not allow", strings.Join(words, " and ")))
	}
	own := decl.Own(c.kind, c.fields(export))
	if faults := decl.Faults(c.kind, o.Name, own, true); len(faults) > 0 {
		return c.refuse(o, "", decl.Discreet(faults[0], own))
	}
	return &verdict{Export: export}
}

// checkForm finds what no program could have exported.
func (c *collector) checkForm(name string, export posted.Export) error {
	for _, field := range export.Fields.Entries() {
		if c.kind.Field(field.Key.Str()) == nil {
			return fmt.Errorf("an exported %s has no field %s", c.Kind, field.Key)
		}
	}
	if len(export.Tags) > mostTags || len(export.Edges) > mostEdges {
		return fmt.Errorf("it has more than the limit of %d tags or %d edges", mostTags, mostEdges)
	}
	return confine.CheckName(c.kind, name)
}

func (c *collector) refuse(o *offer, hint string, why error) *verdict {
	cause := c.foreign("the export of %.500s by %s is refused: %.500s", resource.ID{Kind: c.Kind, Name: o.Name}, o.Node, why.Error())
	cause.Hint = hint
	return &verdict{refused: cause}
}

// foreign makes a fault that is not the program's own, and so never rejects it.
func (c *collector) foreign(format string, args ...any) *value.Unknown {
	cause := value.Unknownf(value.Invalid, format, args...)
	cause.Span, cause.External = c.Span, true
	return cause
}

// checkCommon finds a fault in the collector's common fields, which would otherwise wait for an export to show it.
func (c *collector) checkCommon() *value.Unknown {
	var common []value.Entry
	for _, field := range c.Fields {
		if c.kind.Field(field.Name) == nil {
			common = append(common, value.Field(field.Name, field.Value))
		}
	}
	settings, err := c.set.Kinds.DecodeCommon(value.Record(common...))
	if err = errors.Join(err, c.kind.Admits(&settings)); err == nil {
		return nil
	}
	fault := schema.Faults(err)[0]
	cause := value.Unknownf(value.Invalid, "%v", fault)
	cause.Span, cause.Hint = c.Span, fault.Hint
	if field := decl.Find(c.Fields, fault.Field); field != nil {
		cause.Span = field.Span
	}
	return cause
}
