package control

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"
)

// maxToken is in bytes.
const maxToken = 4096

// Settings are read by the daemon and by the commands that call it.
type Settings struct {
	Token     string `env:"ROLLCALL_ADMIN_TOKEN" verbatim:"true" help:"Turns on the maintenance and suppress commands, which send it as a bearer token."`
	TokenFile string `env:"ROLLCALL_ADMIN_TOKEN_FILE" help:"A file that holds that token."`
}

// On reports whether a token is set.
func (s Settings) On() bool { return s.Token != "" || s.TokenFile != "" }

// ReadToken reads the file afresh, so that it can be rotated. The token is empty only if neither
// setting is set. No error quotes a value, since a token may have been given in place of its file.
func (s Settings) ReadToken() (string, error) {
	setting, token := "ROLLCALL_ADMIN_TOKEN", s.Token
	switch {
	case !s.On():
		return "", nil
	case s.Token != "" && s.TokenFile != "":
		return "", errors.New("ROLLCALL_ADMIN_TOKEN and ROLLCALL_ADMIN_TOKEN_FILE are both set: keep one")
	case s.TokenFile != "":
		setting = "ROLLCALL_ADMIN_TOKEN_FILE"
		content, err := readPlainFile(s.TokenFile, 2*maxToken)
		if err != nil {
			return "", fmt.Errorf("%s: cannot read the file that it names: %w", setting, err)
		}
		token = strings.TrimPrefix(string(content), "\ufeff")
	}
	// HTTP drops the space around a header's value, so it cannot be part of a token.
	token = strings.TrimSpace(token)
	if token == "" || len(token) > maxToken || strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("%s: the token must be one line of 1 to %d bytes", setting, maxToken)
	}
	return token, nil
}

// readPlainFile refuses a pipe, whose opening would never return. Its errors leave out the path.
func readPlainFile(path string, limit int64) (content []byte, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a plain file")
	case info.Size() > limit:
		err = fmt.Errorf("it is larger than %d KiB", limit>>10)
	default:
		content, err = os.ReadFile(path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return content, err
}
