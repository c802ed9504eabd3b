package stdlib

import (
	"encoding/base64"
	"fmt"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func base64Module() builtin.Module {
	s := strParams("s")
	encode := func(encoding *base64.Encoding) call {
		return mapText(func(s string) string { return encoding.EncodeToString([]byte(s)) })
	}
	return builtin.Module{Name: "base64", Doc: "Base64. A str can hold any bytes.", Funcs: []*builtin.Func{
		{
			Name: "encode", Doc: "Encodes on one line, with padding.", Example: `base64.encode("tend?")`, Gives: `"dGVuZD8="`,
			Params: s, Result: types.Str, Call: encode(base64.StdEncoding),
		},
		{
			Name: "encode_url", Doc: "Encodes in the alphabet for URLs, with no padding.", Example: `base64.encode_url("ab?c")`, Gives: `"YWI_Yw"`,
			Params: s, Result: types.Str, Call: encode(base64.RawURLEncoding),
		},
		{
			Name: "decode", Doc: "Decodes either alphabet, with or without padding. White space is ignored.",
			Example: `base64.decode("dGVu\nZD8=")`, Gives: `"tend?"`,
			Params: s, Result: types.Str, Call: fallible(decodeBase64),
		},
	}}
}

func decodeBase64(args []value.Value) (value.Value, error) {
	text := strings.NewReplacer("-", "+", "_", "/", " ", "", "\t", "", "\r", "", "\n", "").Replace(args[0].Str())
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return value.Value{}, fmt.Errorf("cannot decode: %w", err)
	}
	return value.Str(string(raw)), nil
}
