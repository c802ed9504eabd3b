package cli

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// parse gives an everyday command a model of its own, since the whole one takes milliseconds to
// build, and a daemon would keep it. Help and mistakes always get the whole one.
func parse(args []string) (*commands, *kong.Context, error) {
	if isEveryday(args[0]) && !slices.ContainsFunc(args, mayAskForHelp) {
		table := &commands{}
		if parsed, err := parseWith(args, &table.globalFlags, table.only(args[0])...); err == nil {
			return table, parsed, nil
		}
	}
	table := &commands{}
	parsed, err := parseWith(args, table)
	return table, parsed, err
}

func isEveryday(command string) bool {
	return slices.Contains([]string{"apply", "check", "fmt", "plan", "run", "status", "version"}, command)
}

func mayAskForHelp(arg string) bool {
	return strings.HasPrefix(arg, "--help") || strings.HasPrefix(arg, "-h")
}

// only gives the options that add one command of the table to a model.
func (c *commands) only(name string) (options []kong.Option) {
	for field, command := range reflect.ValueOf(c).Elem().Fields() {
		if strings.ToLower(field.Name) == name {
			options = append(options, kong.DynamicCommand(name, field.Tag.Get("help"), field.Tag.Get("group"), command.Addr().Interface()))
		}
	}
	return options
}

func newParser[T any](root *T, options ...kong.Option) (*kong.Kong, error) {
	return kong.New(root, append(options,
		kong.Name("tend"),
		kong.Description("Configuration management that reacts at once."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)...)
}

func parseWith[T any](args []string, root *T, options ...kong.Option) (*kong.Context, error) {
	parser, err := newParser(root, options...)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, misuse(err, args)
	}
	return parsed, nil
}
