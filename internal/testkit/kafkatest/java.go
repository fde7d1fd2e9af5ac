package kafkatest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/internal/testkit/testtool"
)

type artifact struct{ group, name, version string }

// jars fetches artifacts and their dependencies from Maven Central, once, and returns their paths.
func jars(t testing.TB, artifacts ...artifact) []string {
	t.Helper()
	cache := testtool.CacheDir(t, "jars")
	dir := filepath.Join(cache, artifacts[0].name+"-"+artifacts[0].version)
	if !testtool.Exists(dir) {
		// One lock for all artifacts: Maven's own repository is not safe for two at once.
		testtool.Exclusively(t, cache, func() {
			if !testtool.Exists(dir) {
				fetch(t, dir, artifacts)
			}
		})
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.jar"))
	testtool.Must(t, err)
	return paths
}

func fetch(t testing.TB, dir string, artifacts []artifact) {
	t.Helper()
	narrate(t, "fetching %s from Maven Central", filepath.Base(dir))
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion>" +
		"<groupId>rollcall</groupId><artifactId>kafkatest</artifactId><version>0</version><dependencies>")
	for _, a := range artifacts {
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			a.group, a.name, a.version)
	}
	pom.WriteString("</dependencies></project>")

	partial := dir + ".partial"
	testtool.Must(t, os.RemoveAll(partial))
	run(t, exec.Command(testtool.Path(t, "mvn"), "--quiet", "--batch-mode",
		"--file", writeFile(t, filepath.Join(t.TempDir(), "pom.xml"), pom.String()),
		"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+partial))
	testtool.Must(t, os.Rename(partial, dir))
}

func jmxAgent(t testing.TB) string {
	t.Helper()
	paths := jars(t, artifact{"io.prometheus.jmx", "jmx_prometheus_javaagent", "1.0.1"})
	return paths[slices.IndexFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "jmx_prometheus_javaagent")
	})]
}

// java prepares a JVM that has Kafka on its class path, and is tuned to start cheaply rather than to run fast.
func java(t testing.TB, version Version, args ...string) *exec.Cmd {
	t.Helper()
	classPath := jars(t,
		artifact{"org.apache.kafka", "kafka_2.13", string(version)},
		artifact{"org.slf4j", "slf4j-simple", "1.7.36"})
	flags := []string{
		"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-Dorg.slf4j.simpleLogger.showThreadName=false", "-Dorg.slf4j.simpleLogger.showShortLogName=true",
		"-cp", strings.Join(classPath, string(os.PathListSeparator)),
	}
	if archive := classArchive(t, version); testtool.Exists(archive) {
		flags = append(flags, "-XX:SharedArchiveFile="+archive)
	}
	cmd := exec.Command(testtool.Path(t, "java"), append(flags, args...)...)
	cmd.Dir = os.TempDir() // where a JVM that crashes leaves its report
	return cmd
}

// JavaClient prepares a JVM that has Kafka's client and Strimzi's OAuth login on its class path.
func JavaClient(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := java(t, Default, args...)
	classPath := &cmd.Args[slices.Index(cmd.Args, "-cp")+1]
	*classPath = strings.Join(append([]string{*classPath}, jars(t, artifact{"io.strimzi", "kafka-oauth-client", "0.18.1"})...), string(os.PathListSeparator))
	return cmd
}

// classArchive names the class-data archive of a version. It fits only the JVM that made it.
func classArchive(t testing.TB, version Version) string {
	t.Helper()
	jvm, err := os.Stat(testtool.Path(t, "java"))
	testtool.Must(t, err)
	return filepath.Join(testtool.CacheDir(t, "classes"), fmt.Sprintf("%s-%d.jsa", version, jvm.ModTime().Unix()))
}

// archiveClasses runs one broker, once, to save the classes that it loads. That makes every later start cheaper.
func archiveClasses(t testing.TB, version Version) {
	t.Helper()
	archive := classArchive(t, version)
	testtool.Exclusively(t, archive, func() {
		if testtool.Exists(archive) {
			return
		}
		narrate(t, "archiving the classes of Kafka %s", version)
		options := Options{Version: version, Mode: Combined, Brokers: 1}
		if strings.HasPrefix(string(version), "2.") {
			options.Mode = ZooKeeper
		}
		c := layOut(t, options, 0)
		c.Broker(1).jvmFlags = []string{"-XX:ArchiveClassesAtExit=" + archive + ".partial"}
		c.StartAll(t)
		c.CreateTopic(t, Topic{Name: "warm-up", Replicas: Spread(1, 1)})
		c.Fill(t, "warm-up", recordSize)
		c.Broker(1).Stop(t)
		c.Replace(t)
		testtool.Must(t, os.Rename(archive+".partial", archive))
	})
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, output)
	}
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	testtool.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	testtool.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
