(import "murmur:shell/execute@0.1.0" "run" (func $run (param i32 i32)))

(func $main (param $x i32) (param $length i32) (result i32)
  (call $run (local.get $x) (local.get $length))
  (call $pass))
