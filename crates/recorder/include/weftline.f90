! Weftline's API for Fortran: `use weftline`, and build with `weftline config --cflags --libs`.
! The procedures are those of weftline.h, which documents them. They take ordinary strings.
!
! The module holds interfaces only, so it adds no object file to a program.
module weftline
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int32_t, c_int64_t
  implicit none
  private :: c_double, c_int, c_int32_t, c_int64_t

  interface weftline_region
    function weftline_f_region(name, file, line)
      import
      character(len=*), intent(in) :: name
      character(len=*), intent(in) :: file
      integer(c_int32_t), intent(in) :: line
      integer(c_int32_t) :: weftline_f_region
    end function weftline_f_region
  end interface weftline_region

  interface weftline_key
    function weftline_f_key(name)
      import
      character(len=*), intent(in) :: name
      integer(c_int32_t) :: weftline_f_key
    end function weftline_f_key
  end interface weftline_key

  interface weftline_counter
    function weftline_f_counter(name, unit)
      import
      character(len=*), intent(in) :: name
      character(len=*), intent(in) :: unit
      integer(c_int32_t) :: weftline_f_counter
    end function weftline_f_counter
  end interface weftline_counter

  interface weftline_arg_string
    subroutine weftline_f_arg_string(key, value)
      import
      integer(c_int32_t), intent(in) :: key
      character(len=*), intent(in) :: value
    end subroutine weftline_f_arg_string
  end interface weftline_arg_string

  interface weftline_thread_name
    subroutine weftline_f_thread_name(name)
      character(len=*), intent(in) :: name
    end subroutine weftline_f_thread_name
  end interface weftline_thread_name

  interface
    subroutine weftline_colour(region, rgb) bind(c)
      import
      integer(c_int32_t), value :: region
      integer(c_int32_t), value :: rgb
    end subroutine weftline_colour

    subroutine weftline_waits(region) bind(c)
      import
      integer(c_int32_t), value :: region
    end subroutine weftline_waits

    subroutine weftline_enter(region) bind(c)
      import
      integer(c_int32_t), value :: region
    end subroutine weftline_enter

    subroutine weftline_leave(region) bind(c)
      import
      integer(c_int32_t), value :: region
    end subroutine weftline_leave

    subroutine weftline_instant(region) bind(c)
      import
      integer(c_int32_t), value :: region
    end subroutine weftline_instant

    subroutine weftline_arg_int(key, value) bind(c)
      import
      integer(c_int32_t), value :: key
      integer(c_int64_t), value :: value
    end subroutine weftline_arg_int

    subroutine weftline_arg_double(key, value) bind(c)
      import
      integer(c_int32_t), value :: key
      real(c_double), value :: value
    end subroutine weftline_arg_double

    subroutine weftline_count(counter, value) bind(c)
      import
      integer(c_int32_t), value :: counter
      real(c_double), value :: value
    end subroutine weftline_count

    subroutine weftline_link_from(region, id, bytes) bind(c)
      import
      integer(c_int32_t), value :: region
      integer(c_int64_t), value :: id
      integer(c_int64_t), value :: bytes
    end subroutine weftline_link_from

    subroutine weftline_link_to(region, id) bind(c)
      import
      integer(c_int32_t), value :: region
      integer(c_int64_t), value :: id
    end subroutine weftline_link_to

    subroutine weftline_pause() bind(c)
    end subroutine weftline_pause

    subroutine weftline_resume() bind(c)
    end subroutine weftline_resume

    function weftline_is_recording() bind(c)
      import
      integer(c_int) :: weftline_is_recording
    end function weftline_is_recording
  end interface
end module weftline
