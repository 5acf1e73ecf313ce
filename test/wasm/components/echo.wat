(func $main (param $x i32) (param $length i32) (result i32)
  (call $say (local.get $x) (local.get $length))
  (call $pass))
