package cli

import (
	"reflect"
	"testing"
)

func TestAnEverydayCommandIsParsedAlikeByASmallModel(t *testing.T) {
	for _, args := range [][]string{
		{"apply", "--json", "--state-dir=/state", "--var=a=b", "main.tend"}, {"check", "."}, {"fmt", "."}, {"plan", "."},
		{"run", "--resync=1m"}, {"status", "--wait=1s"}, {"version"},
	} {
		small, parsed, err := parse(args)
		if err != nil {
			t.Fatal(err)
		}
		if built := len(parsed.Model.Children); built != 1 {
			t.Errorf("%q built %d commands", args, built)
		}
		whole := &commands{}
		wholeParsed, err := parseWith(args, whole)
		if err != nil {
			t.Fatal(err)
		}
		if small.globalFlags != whole.globalFlags || parsed.Command() != wholeParsed.Command() ||
			!reflect.DeepEqual(parsed.Selected().Target.Interface(), wholeParsed.Selected().Target.Interface()) {
			t.Errorf("the models disagree on %q", args)
		}
	}
}
