package roll

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// exitDelay is how long a command has to end once it is told to, before it is killed.
const exitDelay = 5 * time.Second

// A Shell runs restart commands with /bin/sh.
type Shell struct {
	Environ        map[string]string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a line for a broker, and ends it if ctx ends first.
func (s Shell) Run(ctx context.Context, line string, t Target) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Stdin, s.Stdout, s.Stderr, exitDelay
	for name, value := range s.Environ {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	for _, f := range t.fields() {
		cmd.Env = append(cmd.Env, f.variable+"="+f.value)
	}
	// A process group of its own lets us end all that it has started. On a terminal
	// it stays in ours, the only one that may ask for a password and that Ctrl-C reaches.
	ownGroup := !hasTerminal()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	cmd.Cancel = func() error {
		if ownGroup {
			return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		}
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	return cmd.Run()
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}
