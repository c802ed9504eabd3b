package stdlib

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"

	"github.com/go-crypt/x/crypt"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func hashModule() builtin.Module {
	return builtin.Module{Name: "hash", Doc: "Digests, in hexadecimal. The digest of a secret is a secret.", Funcs: []*builtin.Func{
		digestFunc("md5", md5.New, "90015098"),
		digestFunc("sha1", sha1.New, "a9993e36"),
		digestFunc("sha256", sha256.New, "ba7816bf"),
		digestFunc("sha512", sha512.New, "ddaf35a1"),
		{
			Name: "hmac", Doc: "Gives the HMAC-SHA256 of `s` under `key`.",
			Example: `str.slice(hash.hmac("what do ya want for nothing?", "Jefe"), 0, 8)`, Gives: `"5bdcc146"`,
			Params: strParams("s", "key"), Result: types.Str,
			Call: pure(func(args []value.Value) value.Value {
				return hexDigest(hmac.New(sha256.New, []byte(args[1].Str())), args[0].Str())
			}),
		},
		{
			Name: "spread", Doc: "Gives a number from 0 up to, but not including, `n` that is always the same for this node's name and `seed`. It spreads jobs over a fleet, as Puppet's `fqdn_rand` does.",
			Example: `hash.spread(60, "backup") in range(60)`, Gives: `true`,
			Params: params(param("n", types.Int), optional("seed", types.Str, value.Str(""))), Result: types.Int, Call: linear(spread),
		},
		{
			Name: "sha512_crypt", Doc: "Hashes a password for `/etc/shadow`. With no `salt`, one is derived from the node's name, so the hash does not change from run to run.",
			Example: `str.slice(hash.sha512_crypt("Hello world!", "saltstring"), 0, 22)`, Gives: `"$6$saltstring$svn8UoSV"`,
			Params: params(param("password", types.Str), optional("salt", types.Optional(types.Str), value.Null())),
			Result: types.Str, Call: sha512Crypt,
		},
	}}
}

// digestFunc defines a digest, whose sum of "abc" begins with start.
func digestFunc(name string, digest func() hash.Hash, start string) *builtin.Func {
	return &builtin.Func{
		Name: name, Doc: "Gives the " + strings.ToUpper(name) + " digest.",
		Example: `str.slice(hash.` + name + `("abc"), 0, 8)`, Gives: `"` + start + `"`,
		Params: strParams("s"), Result: types.Str,
		Call: pure(func(args []value.Value) value.Value { return hexDigest(digest(), args[0].Str()) }),
	}
}

func hexDigest(digest hash.Hash, text string) value.Value {
	digest.Write([]byte(text))
	return value.Str(hex.EncodeToString(digest.Sum(nil)))
}

// nodeDigest must never change: a fleet's schedules and password hashes depend on it.
func nodeDigest(c builtin.Context, seed string) []byte {
	digest := sha256.Sum256([]byte(c.Node().Name + "\x00" + seed))
	return digest[:]
}

func spread(c builtin.Context, args []value.Value) (value.Value, error) {
	n := args[0].Int()
	if n < 1 {
		return value.Value{}, fmt.Errorf("n must be at least 1, not %d", n)
	}
	return value.Int(int64(binary.BigEndian.Uint64(nodeDigest(c, args[1].Str())) % uint64(n))), nil
}

func sha512Crypt(c builtin.Context, args []value.Value) (value.Value, error) {
	const (
		alphabet        = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		rounds          = 5000 // the scheme's default, which the hash leaves unsaid
		longestSalt     = 16
		longestPassword = 511 // libcrypt refuses more
	)
	password, salt := args[0].Str(), args[1].Str()
	if args[1].IsNull() {
		salt = base64.NewEncoding(alphabet).EncodeToString(nodeDigest(c, "salt"))[:longestSalt]
	}
	if salt == "" || len(salt) > longestSalt || strings.Trim(salt, alphabet) != "" {
		return value.Value{}, errors.New("a salt is 1 to 16 letters, digits, dots and slashes")
	}
	if len(password) > longestPassword {
		return value.Value{}, fmt.Errorf("a password is at most %d bytes long", longestPassword)
	}
	const stepsPerRound = 5
	if err := c.Spend(rounds * stepsPerRound); err != nil {
		return value.Value{}, err
	}
	return value.Str("$6$" + salt + "$" + string(crypt.KeySHACrypt(sha512.New, []byte(password), []byte(salt), rounds))), nil
}
