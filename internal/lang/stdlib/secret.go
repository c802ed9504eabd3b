package stdlib

import (
	"errors"
	"slices"

	"tend/internal/host/secrets"
	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func secretModule() builtin.Module {
	name, x := param("name", types.Str), params(param("x", typeT))
	rotate := optional("rotate", types.Optional(types.Duration), value.Null())
	return builtin.Module{
		Name: "secret", Doc: "Values that show in no log, diff, error or status. Whatever is computed from a secret is one too.",
		Funcs: []*builtin.Func{
			{
				Name: "decrypt", Doc: "Gives the plain text of an age file, byte for byte, and follows it live. It is absent if there is no such file.",
				Example: `secret.decrypt("/no/such/token.age") ?? "none"`, Gives: `"none"`,
				Params: strParams("path"), Result: types.Str,
				Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.Encrypted{SecretFile: source.SecretFile{Place: p}} }),
			},
			{
				Name: "file", Doc: "Gives a file's content as a secret, and follows it live. It is absent if there is no such file.",
				Example: `secret.file("/no/such/token") ?? "none"`, Gives: `"none"`,
				Params: strParams("path"), Result: types.Str,
				Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.SecretFile{Place: p} }),
			},
			{
				Name: "env", Doc: "Gives one of tend's environment variables as a secret. It is absent if that is not set.",
				Example: `secret.env("NO_SUCH_TOKEN") ?? "none"`, Gives: `"none"`,
				Params: params(name), Result: types.Str,
				Call: named(func(c builtin.Context, args []value.Value) (value.Value, error) {
					return c.Read(source.Environment{Name: args[0].Str()})
				}),
			},
			{
				Name: "ssm", Doc: "Gives a parameter of AWS SSM Parameter Store as a secret, decrypted, and reads it again at `--aws-refresh`. It is absent if there is no such parameter. It needs `--aws-secrets`.",
				Example: `secret.ssm("/shop/db/password")`,
				Params:  params(name), Result: types.Str,
				Call: named(func(c builtin.Context, args []value.Value) (value.Value, error) {
					return c.Read(source.Parameter{Name: args[0].Str()})
				}),
			},
			{
				Name: "secrets_manager", Doc: "Gives a secret of AWS Secrets Manager, by name or ARN, and reads it again at `--aws-refresh`. It is absent if there is no such secret or stage. It needs `--aws-secrets`.",
				Example: `secret.secrets_manager("shop/db")`,
				Params:  params(name, optional("stage", types.Str, value.Str(source.CurrentStage))), Result: types.Str,
				Call: named(func(c builtin.Context, args []value.Value) (value.Value, error) {
					if args[1].IsSecret() {
						return value.Value{}, errors.New("a stage cannot be a secret, because status and logs show it")
					}
					return c.Read(source.ManagedSecret{ID: args[0].Str(), Stage: args[1].Str()})
				}),
			},
			{
				Name: "password", Doc: "Gives a password of letters and digits that this node generates once and keeps. With `rotate`, it is replaced when it is that old. A changed `length` applies from the next rotation.",
				Example: `secret.reveal(len(secret.password("db", rotate = 720h)))`, Gives: `32`,
				Params: params(name, optional("length", types.Int, value.Int(32)), rotate), Result: types.Str,
				Call: named(func(c builtin.Context, args []value.Value) (value.Value, error) {
					return generated(c, secrets.Request{Kind: secrets.Password, Name: args[0].Str(), Length: args[1].Int(), Rotate: args[2].Duration()})
				}),
			},
			{
				Name: "ssh_key", Doc: "Gives an Ed25519 key pair that this node generates once and keeps. `private` is a secret, in OpenSSH's format; `public` is not, and is a line for `authorized_keys` with no line end. With `rotate`, the pair is replaced when it is that old.",
				Example: `str.starts_with(secret.ssh_key("deploy").public, "ssh-ed25519 ")`, Gives: `true`,
				Params: params(name, rotate), Result: types.Record(field("private", types.Str), field("public", types.Str)),
				Call: named(func(c builtin.Context, args []value.Value) (value.Value, error) {
					return generated(c, secrets.Request{Kind: secrets.SSHKey, Name: args[0].Str(), Rotate: args[1].Duration()})
				}),
			},
			{
				Name: "mark", Doc: "Makes a value secret. In a map, the keys stay as they are.",
				Example: `secret.is_secret(secret.mark("hunter2"))`, Gives: `true`,
				Params: x, Result: typeT, Selects: true, Call: pure(func(args []value.Value) value.Value { return args[0].Conceal() }),
			},
			{
				Name: "reveal", Doc: "Makes a value no longer secret, so that it can show anywhere. It is for the harmless parts of encrypted data, such as a user's name.",
				Example: `secret.reveal(secret.mark("app"))`, Gives: `"app"`,
				Params: x, Result: typeT, Selects: true, Call: pure(func(args []value.Value) value.Value { return reveal(args[0]) }),
			},
			{
				Name: "is_secret", Doc: "Tells whether a value is a secret or holds one.", Example: `secret.is_secret("plain")`, Gives: `false`,
				Params: params(param("x", types.Any)), Result: types.Bool, Selects: true,
				Call: func(_ builtin.Context, args []value.Value) (value.Value, error) {
					return value.Bool(args[0].IsSecret()), nil
				},
			},
		},
	}
}

// named guards a body whose first argument names a source.
func named(body call) call {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		if args[0].IsSecret() {
			return value.Value{}, errors.New("a name cannot be a secret, because status and logs show it")
		}
		return body(c, args)
	}
}

func generated(c builtin.Context, request secrets.Request) (value.Value, error) {
	if err := request.Validate(); err != nil {
		return value.Value{}, err
	}
	return c.Read(source.Generated{Request: request})
}

// reveal builds v anew, since package value offers no way to drop secrecy.
func reveal(v value.Value) value.Value {
	if !v.IsSecret() {
		return v
	}
	items, entries := slices.Clone(v.Items()), slices.Clone(v.Entries())
	for i, item := range items {
		items[i] = reveal(item)
	}
	for i, entry := range entries {
		entries[i] = value.Entry{Key: reveal(entry.Key), Value: reveal(entry.Value)}
	}
	plain := v
	switch v.Kind() {
	case value.NullKind:
		plain = value.Null()
	case value.BoolKind:
		plain = value.Bool(v.Bool())
	case value.IntKind:
		plain = value.Int(v.Int())
	case value.FloatKind:
		plain = value.Float(v.Float())
	case value.StrKind:
		plain = value.Str(v.Str())
	case value.DurationKind:
		plain = value.Duration(v.Duration())
	case value.ListKind:
		plain = value.List(items...)
	case value.MapKind:
		plain = value.Map(entries...)
	case value.RecordKind:
		plain = value.Record(entries...)
	}
	return plain.WithOrigin(v.Origin())
}
