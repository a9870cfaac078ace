package mask

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func newMasker(t testing.TB, own ...string) *Masker {
	t.Helper()
	m, err := New(own)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// texts reads a file of testdata, which has one text a line.
func texts(t testing.TB, name string) (all []string) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			all = append(all, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return all
}

// quotings returns a text as it is, and as the loggers that it passes through quote it.
func quotings(s string) []string {
	inJSON := func(s string) string {
		line, _ := json.Marshal(map[string]string{"error": s, "level": "error"})
		return string(line)
	}
	return []string{s, "failed: " + s, "err=" + strconv.Quote(s) + " n=1", inJSON(s), inJSON(inJSON(s)), inJSON(inJSON(inJSON(s)))}
}

func TestSecretsAreHidden(t *testing.T) {
	tokens := []string{"Zq7c41d09be27f3a01", "7c41d09be27f3a01c4d2", "kXpQzRvTnWmYbLcJdHgF"}
	passwords := append([]string{"hunter2", "Tr0ub4dor-3x"}, tokens...)
	values := map[string][]string{
		"«token»":    tokens,
		"«password»": passwords,
		"«phrase»":   append([]string{"swordfish", "xyzzy, plugh; (zork)"}, passwords...),
		"«base64»":   {"aHVudGVyMg==", "dXNlcjpzd29yZGZpc2g="},
	}
	m := newMasker(t)
	for _, shape := range texts(t, "secrets.txt") {
		for round := range len(values["«phrase»"]) {
			var secrets []string
			s, own, found := strings.Cut(shape, " ⇒ ")
			if found {
				secrets = append(secrets, own)
			}
			for placeholder, choices := range values {
				for n := round; strings.Contains(s, placeholder); n++ {
					s = strings.Replace(s, placeholder, choices[n%len(choices)], 1)
					secrets = append(secrets, strings.Fields(choices[n%len(choices)])...)
				}
			}
			if len(secrets) == 0 {
				t.Fatalf("%q holds no secret", shape)
			}
			if leak := firstLeak(m, s, secrets); leak != "" {
				t.Errorf("%q leaks: %s", shape, leak)
				break
			}
		}
	}
}

func firstLeak(m *Masker, s string, secrets []string) string {
	for _, quoted := range quotings(s) {
		got := m.Clean(quoted, 2000)
		for _, secret := range secrets {
			part := min(len(secret), 6)
			if strings.Contains(got, secret[:part]) || strings.Contains(got, secret[len(secret)-part:]) {
				return got
			}
		}
	}
	return ""
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	m := newMasker(t)
	for _, s := range texts(t, "readable.txt") {
		for _, quoted := range quotings(s) {
			if got := m.Clean(quoted, 2000); got != quoted {
				t.Errorf("%s\nbecame %s", quoted, got)
				break
			}
		}
	}
}

func TestOnlyTheSecretIsHidden(t *testing.T) {
	m := newMasker(t, `ticket (\d+)`, `ACME-\w+`)
	for in, want := range map[string]string{
		"dial postgres://app:p@ss/w0rd@db:5432/x":                 "dial postgres://app:[masked]@db:5432/x",
		"open root:hunter2@tcp(db)/x":                             "open root:[masked]@tcp(db)/x",
		"Authorization: Bearer abc123def456 was sent":             "Authorization: Bearer [masked] was sent",
		`{"password":"a b","user":"me"}`:                          `{"password":"[masked]","user":"me"}`,
		`"body: {\"apiKey\": \"k1\", \"n\": 1}"`:                  `"body: {\"apiKey\": \"[masked]\", \"n\": 1}"`,
		`{"error":"bad password=x","n":1}`:                        `{"error":"bad password=[masked]","n":1}`,
		"DB_PASSWORD=hunter2 GET /x?token=t1&n=1":                 "DB_PASSWORD=[masked] GET /x?token=[masked]&n=1",
		"CREATE USER a IDENTIFIED BY 'x y'; --password z":         "CREATE USER a IDENTIFIED BY '[masked]'; --password [masked]",
		"key -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END":     "key -----BEGIN RSA PRIVATE KEY-----[masked]-----END",
		"jwt eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln, then":     "jwt [masked], then",
		"id AKIA" + strings.Repeat("X", 16):                       "id [masked]",
		"post https://hooks.slack.com/services/T0/B0/xyz fail":    "post https://hooks.slack.com/services/[masked] fail",
		`spec.password: Invalid value: "x": too short`:            `spec.password: Invalid value: "[masked]": too short`,
		"[{DB_PASSWORD x nil} {HOST db nil}]":                     "[{DB_PASSWORD [masked] nil} {HOST db nil}]",
		"{User:a Password:x y Host:db}":                           "{User:a Password:[masked] Host:db}",
		"a:\n  password: x y\n  user: me":                         "a:   password: [masked]   user: me",
		`{"kind":"Secret","data":{"a":"eA=="},"type":"Opaque"}`:   `{"kind":"Secret","data":{"a":"[masked]"},"type":"Opaque"}`,
		"password changed from x to y in 3s":                      "password changed from [masked] to [masked] in 3s",
		`password = "x" DB_PASS=y token\u003dz run --token t`:     `password = "[masked]" DB_PASS=[masked] token\u003d[masked] run --token [masked]`,
		`{"password":["x"],"tls.key":"ab\"c"} map[X-Api-Key:[y]]`: `{"password":["[masked]"],"tls.key":"[masked]"} map[X-Api-Key:[[masked]]]`,
		"password: hunter2, token: 8f3a9c":                        "password: [masked], token: [masked]",
		"ticket 42 of ACME-7":                                     "ticket [masked] of [masked]",
		"a\x1b[31m\tb\u202ec\x00\x1b[2J":                          "a bc[2J",
		"\x1b[1mpassword\x1b[0m=\x1b[1;31mhunter2\x1b[m ok":       "password=[masked] ok",
		`"\u001b[1mpassword\u001b[0m=hunter2 ok"`:                 `"\u001b[1mpassword\u001b[0m=[masked] ok"`,
		`token: \\x1b[31m8f3a9c\\x1b[0m`:                          `token: \\x1b[31m[masked]`,
		"pass\x00word=hunter2":                                    "password=[masked]",
	} {
		if got := m.Clean(in, 200); got != want {
			t.Errorf("%q\n got %q\nwant %q", in, got, want)
		}
		if again := m.Clean(want, 200); again != want && !strings.Contains(in, "\n") {
			t.Errorf("%q, masked again, became %q", want, again)
		}
	}
}

func TestACutShowsNoSecret(t *testing.T) {
	m := newMasker(t)
	if got := m.Clean("x postgres://app:hunter2hunter2@db", 24); strings.Contains(got, "hunt") || len(got) > 24 {
		t.Errorf("a cut within a secret gave %q", got)
	}
	// Hiding the long value makes room for the URL, whose "@" lies past what is searched.
	long := "token=" + strings.Repeat("x", 100+margin-30) + " postgres://app:hunter2hunter2@db"
	if got := m.Clean(long, 100); strings.Contains(got, "hunt") {
		t.Errorf("a cut after a long secret gave %q", got)
	}
}

func TestALongSecretIsHiddenWhole(t *testing.T) {
	long := strings.Repeat("Zq7c41", 200)
	for _, shape := range []string{"token=%s", "the token is %s", "token: a1 -> %s", "key=%s"} {
		if got := newMasker(t).Clean(fmt.Sprintf(shape, long), 2000); strings.Contains(got, "Zq7c") {
			t.Errorf("%s shows %d bytes", shape, len(got))
		}
	}
}

func TestEndlessNestingIsHiddenUnread(t *testing.T) {
	if got := newMasker(t).Clean(strings.Repeat("data:{", 10_000), 100_000); !strings.HasSuffix(got, Hidden) {
		t.Errorf("all %d bytes were searched", len(got))
	}
}

func TestField(t *testing.T) {
	m := newMasker(t, `badge=(\d+)`, `^ACME-\w+`)
	for _, c := range []struct{ path, value, want string }{
		{"newPassword", "two words", Hidden},
		{"spec.auth.password", `"x"`, Hidden},
		{"spec.auth.password.value", "x", Hidden},
		{"spec.containers[name=db].env[name=API_TOKEN].value", "x", Hidden},
		{"spec.containers[0].env[3].value", "x", Hidden},
		{"/spec/containers/0/env/3/value", "x", Hidden},
		{"metadata.annotations.example.com/api-key", "x", Hidden},
		{"stringData.config", "x", Hidden},
		{"data.config", "aHVudGVyMg==", Hidden},
		{"spec.credentials.admin", "Zq7c41d09be27f3a01", Hidden},
		{"spec.secret", "Zq7c41d09be27f3a01", Hidden},
		{"spec.badge", "42", Hidden},
		{"spec.owner", "ACME-7", Hidden},
		{"spec.url", "postgres://a:x@db", "postgres://a:[masked]@db"},
		{"spec.auth", `{"user":"a","password":"x"}`, `{"user":"a","password":"[masked]"}`},

		{"spec.replicas", "3", "3"},
		{"spec.secret", "db-creds", "db-creds"},
		{"spec.tls.secretName", "a", "a"},
		{"imagePullSecrets[name=agent-dockercfg].name", "agent-dockercfg", "agent-dockercfg"},
		{"spec.automountServiceAccountToken", "true", "true"},
		{"spec.containers[name=db].env[name=LOG_LEVEL].value", "debug", "debug"},
		{"spec.containers[name=reset-password].image", "a:v1", "a:v1"},
		{"status.conditions[type=PasswordSynced].reason", "Pending", "Pending"},
		{"data.mode", "cluster", "cluster"},
	} {
		if got := m.Field(c.path, c.value, 100); got != c.want {
			t.Errorf("%s = %s: got %q, want %q", c.path, c.value, got, c.want)
		}
	}
}

func TestNewRefusesABadExpression(t *testing.T) {
	if _, err := New([]string{"("}); err == nil || !strings.Contains(err.Error(), "evidence.mask[0]") {
		t.Errorf("got %v", err)
	}
}

// A fuzzer that changes bytes seldom builds the syntax that the masker reads, so this puts its pieces together.
func TestAnyMixOfSyntaxIsSafe(t *testing.T) {
	pieces := strings.Split(`password,token,secret,key,data,stringData,Secret,value,name,cookie,--token,env[1].value,Bearer,from,to,is,changed,Some,b,`+
		`x,Zq7c41d09,a-b,=,:,: ,=>, -> , ,  ,",',\",\\\",""",'',\,\n,|,- ,[,],{,},(,),[],(len=1),<,>,</,&,;,/,@,://,%3D,%,&quot;,é,.`, ",")
	pieces = append(pieces, ",", "\n", "\n  ", strings.Repeat("x", 600))
	m, random := newMasker(t), rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		var s string
		for range 1 + random.IntN(16) {
			s += pieces[random.IntN(len(pieces))]
		}
		checkSafe(t, m, s)
	}
}

func checkSafe(t *testing.T, m *Masker, s string) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%q: %v\n%s", s, cause, debug.Stack())
		}
	}()
	for _, got := range []string{m.Clean(s, 300), m.Field(s, s, 300)} {
		if len(got) > 300 || !utf8.ValidString(got) || strings.ContainsAny(got, "\n\x1b") {
			t.Errorf("%q became %q", s, got)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, s := range texts(f, "secrets.txt") {
		f.Add(s)
	}
	m := newMasker(f)
	f.Fuzz(func(t *testing.T, s string) { checkSafe(t, m, s) })
}

func BenchmarkClean(b *testing.B) {
	m := newMasker(b)
	inputs := [][2]string{
		{"name", "orders-7c9d5b8f64-x2lqp"},
		{"line", `{"level":"error","ts":"2026-01-15T10:00:00Z","msg":"Reconciler error","controller":"widget","Widget":{"name":"orders","namespace":"shop"},` +
			`"reconcileID":"0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10","error":"failed to load credentials: secrets \"db-creds\" not found"}`},
	}
	// Text that repeats what the search looks ahead from must not take quadratic time.
	for _, unit := range []string{"key=", "key:[", "data:{", "token ", `key:"`, "auth:(", "password:{a:", "key=a -> ", "\nkey:\n ", "-", "a,", "mysql "} {
		inputs = append(inputs, [2]string{"64KiB of " + unit, strings.Repeat(unit, 64<<10/len(unit))})
	}
	for _, input := range inputs {
		b.Run(input[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m.Clean(input[1], 64<<10)
			}
		})
	}
}
