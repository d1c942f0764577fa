// Package check_test holds the manifests against Kubernetes' types and against the
// binary that PARKA names. It is a module of its own, to keep Kubernetes out of Parka's.
package check_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/runtime/serializer/json"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// decode is as strict as the API server: an unknown, repeated or miscased field is an error.
func decode(t *testing.T, manifest []byte) (runtime.Object, error) {
	scheme := runtime.NewScheme()
	check(t, apps.AddToScheme(scheme))
	check(t, batch.AddToScheme(scheme))
	strict := kubejson.SerializerOptions{Yaml: true, Strict: true}
	object, _, err := kubejson.NewSerializerWithOptions(kubejson.DefaultMetaFactory, scheme, scheme, strict).Decode(manifest, nil, nil)
	return object, err
}

func load[T runtime.Object](t *testing.T, name string) T {
	manifest, err := os.ReadFile(filepath.Join("../kubernetes", name))
	check(t, err)
	object, err := decode(t, manifest)
	check(t, err)
	return object.(T)
}

func TestEveryManifestIsOfKubernetesTypes(t *testing.T) {
	entries, err := os.ReadDir("../kubernetes")
	check(t, err)
	for _, entry := range entries {
		manifest, err := os.ReadFile(filepath.Join("../kubernetes", entry.Name()))
		check(t, err)
		if _, err := decode(t, manifest); err != nil {
			t.Errorf("%s: %v", entry.Name(), err)
		}
		for right, wrong := range map[string]string{"mountPath": "mountpath", "runAsNonRoot: true": "runAsNonRoot: 1", "/v1": "/v9"} {
			if _, err := decode(t, []byte(strings.Replace(string(manifest), right, wrong, 1))); err == nil {
				t.Errorf("%s passes with %s too", entry.Name(), wrong)
			}
		}
	}
}

func parka(t *testing.T, args ...string) string {
	t.Helper()
	if os.Getenv("PARKA") == "" {
		t.Fatal("PARKA must name the parka binary")
	}
	command := exec.CommandContext(t.Context(), os.Getenv("PARKA"), args...)
	var messages strings.Builder
	command.Env, command.Stderr = append(os.Environ(), "PARKA_CACHE_DIR="+t.TempDir()), &messages
	out, err := command.Output()
	if err != nil {
		t.Fatalf("parka %s: %v\n%s", strings.Join(args, " "), err, &messages)
	}
	return string(out)
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

// argumentsOf expands references as the kubelet does, but fails on one that has no value.
func argumentsOf(t *testing.T, pod core.PodTemplateSpec, env map[string]string) []string {
	args := slices.Clone(pod.Spec.Containers[0].Args)
	for i, arg := range args {
		args[i] = reference.ReplaceAllStringFunc(arg, func(name string) string {
			value, ok := env[name[2:len(name)-1]]
			if !ok {
				t.Fatalf("%s has no value", name)
			}
			return value
		})
	}
	return args
}

func TestTheJobsCompactATable(t *testing.T) {
	tasks, commit := load[*batch.Job](t, "compact-tasks.yaml").Spec, load[*batch.Job](t, "compact-commit.yaml").Spec
	if *tasks.CompletionMode != batch.IndexedCompletion {
		t.Fatal("the tasks have no indexes")
	}
	// With more groups than completions, too few of those fail the commit, and too many a task.
	groups, folder := int(*tasks.Completions)+1, t.TempDir()
	table, input := filepath.Join(folder, "t"), filepath.Join(folder, "rows.jsonl")
	for version := range 2 {
		var rows []byte
		for id := range groups {
			rows = fmt.Appendf(rows, `{"id":%d,"part":%[1]d,"version":%d}`+"\n", id, version)
		}
		check(t, os.WriteFile(input, rows, 0o600))
		parka(t, "upsert", table, input, "--key=id", "--partition-by=part", "--no-maintain")
	}
	var plan struct{ Instant string }
	check(t, json.Unmarshal([]byte(parka(t, "compact", table, "--plan", "--json")), &plan))
	configMap := map[string]string{"TABLE": table, "INSTANT": plan.Instant}
	for index := range *tasks.Completions {
		env := map[string]string{"JOB_COMPLETION_INDEX": fmt.Sprint(index)}
		maps.Copy(env, configMap)
		parka(t, argumentsOf(t, tasks.Template, env)...)
	}
	parka(t, argumentsOf(t, commit.Template, configMap)...)
	if got := parka(t, "scan", table, "--read-optimized", "--where=version = 1", "--count"); got != fmt.Sprintln(groups) {
		t.Errorf("%s of %d rows are compacted", got, groups)
	}
}

func TestTheSinkTakesItsArguments(t *testing.T) {
	sink := load[*apps.Deployment](t, "sink.yaml").Spec
	if !maps.Equal(sink.Selector.MatchLabels, sink.Template.Labels) {
		t.Error("the selector misses the pods")
	}
	env := map[string]string{}
	for _, variable := range sink.Template.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	// With --help the flags and their values are parsed, and nothing is dialled.
	if help := parka(t, append(argumentsOf(t, sink.Template, env), "--help")...); !strings.Contains(help, "parka sink TABLE") {
		t.Errorf("the arguments are not those of the sink:\n%s", help)
	}
}
