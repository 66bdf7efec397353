# One file may hold several rules. These follow a header and a type to their new names.
Name: renamed-header
Query: includeDirective(hasHeader("cuda_runtime_api.h"))
Diagnostic:
  - BindName: root
    Message: include cuda_runtime.h in place of ${root.name}
Edits:
  - Replace: root.name
    Text: cuda_runtime.h
Examples:
  Good:
    - "#include <cuda_runtime.h>"
  Bad:
    - Code: "#include <cuda_runtime_api.h>"
      Fixed: "#include <cuda_runtime.h>"
---
Name: renamed-type
Query: writtenType(names("::v1::Buffer"))
Diagnostic:
  - BindName: root
    Message: v1::Buffer is now v2::Array
Edits:
  - Replace: root.qualifiedName
    Text: v2::Array
Examples:
  Context: |
    namespace v1 { template <class T> struct Buffer {}; }
    namespace v2 { template <class T> struct Array {}; }
  Good:
    - "v2::Array<int> a;"
  Bad:
    - Code: "using namespace v1; Buffer<v1::Buffer<int>> a;"
      Fixed: "using namespace v1; v2::Array<v2::Array<int>> a;"
