package stdlib

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func cidrModule() builtin.Module {
	block := param("cidr", types.Str)
	newBits := param("new_bits", types.Int)
	return builtin.Module{
		Name: "cidr", Doc: "Arithmetic on IPv4 and IPv6 networks. A plain address counts as a network of one.",
		Funcs: []*builtin.Func{
			{
				Name: "host", Doc: "Gives address number `n` of a network. A negative `n` counts from the end.",
				Example: `[cidr.host("10.0.0.0/24", 5), cidr.host("10.0.0.0/24", -2)]`, Gives: `["10.0.0.5", "10.0.0.254"]`,
				Params: params(block, param("n", types.Int)), Result: types.Str, Call: withPrefix(nthHost),
			},
			{
				Name: "subnet", Doc: "Gives subnet number `n` among those whose prefix is `new_bits` longer.",
				Example: `[cidr.subnet("10.0.0.0/16", 8, 2), cidr.subnet("fd00::/48", 16, 10)]`, Gives: `["10.0.2.0/24", "fd00:0:0:a::/64"]`,
				Params: params(block, newBits, param("n", types.Int)), Result: types.Str,
				Call: withPrefix(func(_ builtin.Context, p netip.Prefix, rest []value.Value) (value.Value, error) {
					subnet, err := nthSubnet(p, rest[0].Int(), rest[1].Int())
					return value.Str(subnet.String()), err
				}),
			},
			{
				Name: "subnets", Doc: "Lists all the subnets whose prefix is `new_bits` longer.",
				Example: `cidr.subnets("10.0.0.0/24", 1)`, Gives: `["10.0.0.0/25", "10.0.0.128/25"]`,
				Params: params(block, newBits), Result: strs, Call: withPrefix(subnets),
			},
			{
				Name: "contains", Doc: "Tells whether an address, or all of a network, lies in a network.",
				Example: `cidr.contains("10.0.0.0/8", "10.1.2.3")`, Gives: `true`,
				Params: strParams("cidr", "other"), Result: types.Bool,
				Call: relatePrefixes(func(p, other netip.Prefix) bool { return p.Bits() <= other.Bits() && p.Overlaps(other) }),
			},
			{
				Name: "overlaps", Doc: "Tells whether two networks share an address.",
				Example: `cidr.overlaps("10.0.0.0/24", "10.0.1.0/24")`, Gives: `false`,
				Params: strParams("cidr", "other"), Result: types.Bool, Call: relatePrefixes(netip.Prefix.Overlaps),
			},
			prefixText("address", "Drops the prefix length.", "10.0.0.5", func(p netip.Prefix) fmt.Stringer { return p.Addr() }),
			prefixText("network", "Clears the host bits.", "10.0.0.0/24", func(p netip.Prefix) fmt.Stringer { return p.Masked() }),
			prefixText("netmask", "Gives the mask, written as an address.", "255.255.255.0", func(p netip.Prefix) fmt.Stringer {
				return net.IP(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
			}),
			prefixText("broadcast", "Gives the last address.", "10.0.0.255", func(p netip.Prefix) fmt.Stringer {
				last, _ := nthBlock(p, p.Addr().BitLen(), -1)
				return last
			}),
			prefixNumber("prefix_length", "Gives the number after the slash.", "24", netip.Prefix.Bits),
			prefixNumber("version", "Gives 4 for IPv4 and 6 for IPv6.", "4", func(p netip.Prefix) int {
				if p.Addr().Is4() {
					return 4
				}
				return 6
			}),
			{
				Name: "size", Doc: "Counts the addresses, the first and the last included.", Example: `cidr.size("10.0.0.0/24")`, Gives: `256`,
				Params: params(block), Result: types.Int,
				Call: withPrefix(func(_ builtin.Context, p netip.Prefix, _ []value.Value) (value.Value, error) {
					if hostBits := p.Addr().BitLen() - p.Bits(); hostBits < 63 {
						return value.Int(1 << hostBits), nil
					}
					return value.Value{}, errOverflow
				}),
			},
			{
				Name: "valid", Doc: "Tells whether text is an address or a network.", Example: `cidr.valid("10.0.0.256")`, Gives: `false`,
				Params: params(block), Result: types.Bool,
				Call: pure(func(args []value.Value) value.Value {
					_, err := parsePrefix(args[0])
					return value.Bool(err == nil)
				}),
			},
		},
	}
}

func prefixText(name, doc, gives string, part func(netip.Prefix) fmt.Stringer) *builtin.Func {
	return prefixPart(name, doc, `"`+gives+`"`, types.Str, func(p netip.Prefix) value.Value { return value.Str(part(p).String()) })
}

func prefixNumber(name, doc, gives string, part func(netip.Prefix) int) *builtin.Func {
	return prefixPart(name, doc, gives, types.Int, func(p netip.Prefix) value.Value { return value.Int(int64(part(p))) })
}

// prefixPart defines a function of one network; gives is its result for 10.0.0.5/24.
func prefixPart(name, doc, gives string, result *types.Type, part func(netip.Prefix) value.Value) *builtin.Func {
	return &builtin.Func{
		Name: name, Doc: doc, Example: "cidr." + name + `("10.0.0.5/24")`, Gives: gives, Params: strParams("cidr"), Result: result,
		Call: withPrefix(func(_ builtin.Context, p netip.Prefix, _ []value.Value) (value.Value, error) { return part(p), nil }),
	}
}

func parsePrefix(v value.Value) (netip.Prefix, error) {
	if strings.Contains(v.Str(), "/") {
		if p, err := netip.ParsePrefix(v.Str()); err == nil {
			return p, nil
		}
	} else if address, err := netip.ParseAddr(v.Str()); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	return netip.Prefix{}, fmt.Errorf("%s is not an address or a network such as 10.0.0.0/24", v)
}

func withPrefix(body func(c builtin.Context, p netip.Prefix, rest []value.Value) (value.Value, error)) call {
	return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		p, err := parsePrefix(args[0])
		if err != nil {
			return value.Value{}, err
		}
		return body(c, p, args[1:])
	})
}

func relatePrefixes(related func(p, other netip.Prefix) bool) call {
	return withPrefix(func(_ builtin.Context, p netip.Prefix, rest []value.Value) (value.Value, error) {
		other, err := parsePrefix(rest[0])
		return value.Bool(related(p, other)), err
	})
}

// nthBlock gives the first address of block n among those of the given prefix length in p.
func nthBlock(p netip.Prefix, length int, n int64) (netip.Addr, bool) {
	count := new(big.Int).Lsh(big.NewInt(1), uint(length-p.Bits()))
	offset := big.NewInt(n)
	if n < 0 {
		offset.Add(offset, count)
	}
	if offset.Sign() < 0 || offset.Cmp(count) >= 0 {
		return netip.Addr{}, false
	}
	first := p.Masked().Addr().AsSlice()
	offset.Lsh(offset, uint(p.Addr().BitLen()-length))
	return netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(first)).FillBytes(first))
}

func nthHost(_ builtin.Context, p netip.Prefix, rest []value.Value) (value.Value, error) {
	address, ok := nthBlock(p, p.Addr().BitLen(), rest[0].Int())
	if !ok {
		return value.Value{}, fmt.Errorf("%s has no address number %d", p, rest[0].Int())
	}
	return value.Str(address.String()), nil
}

func nthSubnet(p netip.Prefix, newBits, n int64) (netip.Prefix, error) {
	if room := int64(p.Addr().BitLen() - p.Bits()); newBits < 0 || newBits > room {
		return netip.Prefix{}, fmt.Errorf("new_bits for %s must be from 0 to %d, not %d", p, room, newBits)
	}
	length := p.Bits() + int(newBits)
	address, ok := nthBlock(p, length, n)
	if !ok {
		return netip.Prefix{}, fmt.Errorf("%s has no /%d subnet number %d", p, length, n)
	}
	return netip.PrefixFrom(address, length), nil
}

func subnets(c builtin.Context, p netip.Prefix, rest []value.Value) (value.Value, error) {
	newBits := rest[0].Int()
	if _, err := nthSubnet(p, newBits, 0); err != nil {
		return value.Value{}, err
	}
	count := int64(1) << min(newBits, 62)
	if err := afford(c, count, bytesPerStep); err != nil {
		return value.Value{}, err
	}
	items := make([]value.Value, count)
	for i := range items {
		subnet, err := nthSubnet(p, newBits, int64(i))
		if err != nil {
			return value.Value{}, err
		}
		items[i] = value.Str(subnet.String())
	}
	return value.List(items...), nil
}
