package mask

import (
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	m, err := New([]string{`ticket (\d+)`, `ACME-\w+`})
	if err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]string{
		"dial postgres://app:p@ss/w0rd@db:5432/x":                                "dial postgres://app:[masked]@db:5432/x",
		"open root:hunter2@tcp(db)/x":                                            "open root:[masked]@tcp(db)/x",
		"Authorization: Bearer abc123def456":                                     "Authorization: Bearer [masked]",
		`{"password":"a b","user":"me"}`:                                         `{"password":"[masked]","user":"me"}`,
		`"body: {\"apiKey\": \"k1\", \"n\": 1}"`:                                 `"body: {\"apiKey\": \"[masked]\", \"n\": 1}"`,
		"DB_PASSWORD=hunter2 GET /x?token=t1&n=1":                                "DB_PASSWORD=[masked] GET /x?token=[masked]&n=1",
		"CREATE USER a IDENTIFIED BY 'x y'; --password z":                        "CREATE USER a IDENTIFIED BY '[masked]'; --password [masked]",
		"key -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END":                    "key -----BEGIN RSA PRIVATE KEY-----[masked]-----END",
		"jwt eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln, then":                    "jwt [masked], then",
		"id AKIA" + strings.Repeat("X", 16):                                      "id [masked]",
		"post https://hooks.slack.com/services/T0/B0/xyz fail":                   "post https://hooks.slack.com/services/[masked] fail",
		"ticket 42 of ACME-7":                                                    "ticket [masked] of [masked]",
		"a\x1b[31m\tb\u202ec\x00":                                                "a[31m bc",
		"pass\x00word=hunter2":                                                   "password=[masked]",
		`EnvVar{Name:"DB_PASSWORD", Value:"x"} {"name":"API_TOKEN","value":"y"}`: `EnvVar{Name:"DB_PASSWORD", Value:"[masked]"} {"name":"API_TOKEN","value":"[masked]"}`,
		`password = "x" DB_PASS=y token\u003dz run --token t`:                    `password = "[masked]" DB_PASS=[masked] token\u003d[masked] run --token [masked]`,
		`{"password":["x"],"tls.key":"ab\"c"} map[X-Api-Key:[y]]`:                `{"password":["[masked]"],"tls.key":"[masked]"} map[X-Api-Key:[[masked]]]`,
		"Authorization: token abc":                                               "Authorization: token [masked]",
		// What only names a secret, or fails to get one, stays readable.
		`secrets "db-credentials" not found; secret=db`:          `secrets "db-credentials" not found; secret=db`,
		`failed to load credentials: secrets "db" not found`:     `failed to load credentials: secrets "db" not found`,
		`get token: connection refused; basic auth is required`:  `get token: connection refused; basic auth is required`,
		`password: hunter2, token: 8f3a9c`:                       `password: [masked], token: [masked]`,
		`{"url":"http://db:5432/x","image":"a/b@sha256:0123ab"}`: `{"url":"http://db:5432/x","image":"a/b@sha256:0123ab"}`,
	} {
		if got := m.Clean(in, 200); got != want {
			t.Errorf("%q\n got %q\nwant %q", in, got, want)
		}
	}
	if got := m.Clean("x postgres://app:hunter2hunter2@db", 24); strings.Contains(got, "hunt") || len(got) > 24 {
		t.Errorf("a cut within a secret gave %q", got)
	}
	if _, err := New([]string{"("}); err == nil || !strings.Contains(err.Error(), "evidence.mask[0]") {
		t.Errorf("a bad expression gave %v", err)
	}
}
