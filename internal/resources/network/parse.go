package network

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

// faults gathers what is wrong with a spec's fields while they are parsed.
type faults []error

func (f *faults) add(field, format string, args ...any) {
	*f = append(*f, resource.Invalid(field, format, args...))
}

func (f *faults) refuse(wrong bool, field, message string) {
	if wrong {
		f.add(field, "%s", message)
	}
}

func (f faults) err() error { return errors.Join(f...) }

// linkName checks a name by the kernel's rules. The empty name stands for none.
func (f *faults) linkName(field, name string) {
	if name == "" {
		return
	}
	if err := rtnl.CheckLinkName(name); err != nil {
		f.add(field, "%v", err)
	}
}

// address parses an IP address. The empty text gives the zero value.
func (f *faults) address(field, text string) netip.Addr {
	if text == "" {
		return netip.Addr{}
	}
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" || address.Is4In6() || address.IsUnspecified() {
		f.add(field, "must be an IP address, such as 192.0.2.1 or 2001:db8::1, with no prefix length or zone")
		return netip.Addr{}
	}
	return address
}

// labelFault reports a fault in a field's text, or, if that is empty, in the name that stands in for it.
func labelFault(field, text, message string) error {
	if text != "" {
		return resource.Invalid(field, "%s", message)
	}
	return &resource.FieldError{Message: "the name " + message, Hint: "to use the name as a label, set the field `" + field + "`"}
}

// lacking marks the error for a link that does not exist, which the resource then waits for.
func lacking(err error) error {
	if errors.Is(err, rtnl.ErrNoLink) {
		return resource.Missing(fmt.Errorf("%w yet", err))
	}
	return err
}

// refused words the kernel's refusal of a request, which has changed nothing.
func refused(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return resource.Untouched(fmt.Errorf("cannot %s: %w", fmt.Sprintf(format, args...), err))
}

func isAny(err error, codes ...unix.Errno) bool {
	code, _ := errors.AsType[unix.Errno](err)
	return slices.Contains(codes, code)
}
