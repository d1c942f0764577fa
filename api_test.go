package parka_test

//go:generate go test -run TestTheAPIKeepsItsPromises . -update

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/pinned"
)

// publicPackages returns the given field of each package that another module can import.
func publicPackages(t *testing.T, field string) (values []string) {
	for _, listed := range goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} `+field+`{{end}}`, "./...") {
		if path, value, _ := strings.Cut(listed, " "); !strings.Contains(path+"/", "/internal/") {
			values = append(values, value)
		}
	}
	return values
}

func TestEachPublicPackageHasAnOverviewAndAnExample(t *testing.T) {
	overview, example := regexp.MustCompile(`(?m)^// Package `), regexp.MustCompile(`(?m)^func Example`)
	for _, folder := range publicPackages(t, "{{.Dir}}") {
		files, _ := filepath.Glob(filepath.Join(folder, "*.go"))
		var source []byte
		for _, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			source = append(source, content...)
		}
		if !overview.Match(source) || !example.Match(source) {
			t.Errorf("%s lacks one", folder)
		}
	}
}

func TestTheAPIKeepsItsPromises(t *testing.T) {
	paths, exports := publicPackages(t, "{{.ImportPath}}"), map[string]string{}
	for _, listed := range goList(t, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(listed, " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var lines []string
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			for _, line := range promisesOf(pkg.Scope().Lookup(name)) {
				lines = append(lines, strings.TrimPrefix(path, module)+"."+name+line)
			}
		}
	}
	pinned.Promises(t, "api/go.txt", lines)
}

// promisesOf returns a line for each thing about an object on which a caller may rely.
func promisesOf(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return promisesOfType(types.Unalias(object.Type()))
	case *types.Func:
		return []string{" " + spell(object.Type())}
	default:
		return []string{" var " + spell(object.Type())}
	}
}

func promisesOfType(typ types.Type) (lines []string) {
	kind := " type "
	if named, ok := typ.(*types.Named); ok && named.TypeArgs().Len() == 0 {
		kind = " type" + spellParameters(named.TypeParams()) + " "
	}
	switch under := typ.Underlying().(type) {
	case *types.Interface: // one line, since a new method breaks those who implement it
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(spell(method.Type()), "func"))
		}
		return []string{kind + "interface{" + strings.Join(methods, "; ") + "}"}
	case *types.Struct:
		lines = []string{kind + "struct"}
		allExported := under.NumFields() > 0
		for field := range under.Fields() {
			if allExported = allExported && field.Exported(); field.Exported() {
				lines = append(lines, "."+field.Name()+" field "+spell(field.Type()))
			}
		}
		if allExported && types.Comparable(typ) {
			lines = append(lines, " is comparable")
		}
	default:
		lines = []string{kind + spell(under)}
	}
	onValues := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		method := selection.Obj()
		if !method.Exported() {
			continue
		}
		receiver := " pointer "
		if onValues.Lookup(nil, method.Name()) != nil {
			receiver = " "
		}
		lines = append(lines, "."+method.Name()+receiver+spell(selection.Type()))
	}
	return lines
}

// spell leaves out the names of a function's parameters, which may change.
func spell(typ types.Type) string {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return types.TypeString(typ, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var names []string
		for v := range tuple.Variables() {
			names = append(names, spell(v.Type()))
		}
		if last := len(names) - 1; variadic {
			names[last] = "..." + strings.TrimPrefix(names[last], "[]")
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return "func" + spellParameters(signature.TypeParams()) + list(signature.Params(), signature.Variadic()) +
		strings.TrimSuffix(" "+list(signature.Results(), false), " ()")
}

func spellParameters(parameters *types.TypeParamList) (text string) {
	for parameter := range parameters.TypeParams() {
		text += "[" + parameter.String() + " " + spell(parameter.Constraint()) + "]"
	}
	return text
}
