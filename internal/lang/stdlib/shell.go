package stdlib

import (
	"errors"
	"strings"

	"tend/internal/host/command"
	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func shellModule() builtin.Module {
	return builtin.Module{Name: "shell", Doc: "Quoting for `sh`. A command given as a list needs none.", Funcs: []*builtin.Func{
		{
			Name: "quote", Doc: "Quotes text so that the shell takes it as one word, whatever it holds.",
			Example: `shell.quote("two words")`, Gives: `"'two words'"`,
			Params: strParams("word"), Result: types.Str,
			Call: fallible(func(args []value.Value) (value.Value, error) { return shellLine(value.List(args[0])) }),
		},
		{
			Name: "join", Doc: "Quotes each word, and joins them into a command line.",
			Example: `shell.join(["echo", "a; b"])`, Gives: `"echo 'a; b'"`,
			Params: params(param("words", types.List(types.Any))), Result: types.Str,
			Call: fallible(func(args []value.Value) (value.Value, error) { return shellLine(args[0]) }),
		},
	}}
}

func shellLine(list value.Value) (value.Value, error) {
	words, err := scalarTexts(list)
	for i, word := range words {
		if strings.ContainsRune(word, 0) {
			return value.Value{}, errors.New("a shell word cannot hold a NUL byte")
		}
		words[i] = command.Quote(word)
	}
	return value.Str(strings.Join(words, " ")), err
}
