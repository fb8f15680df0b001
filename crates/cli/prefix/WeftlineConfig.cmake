get_filename_component(_weftline_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET Weftline::weftline)
  add_library(Weftline::weftline SHARED IMPORTED)
  set_target_properties(Weftline::weftline PROPERTIES
    IMPORTED_LOCATION "${_weftline_prefix}/lib/libweftline.so"
    IMPORTED_SONAME libweftline.so
    INTERFACE_INCLUDE_DIRECTORIES "${_weftline_prefix}/include")
endif()
unset(_weftline_prefix)
