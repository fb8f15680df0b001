use super::*;

/// Words are divided by `¦`, and each secret stands between `«` and `»`.
#[track_caller]
fn check(line: &str) {
    let pieces = line.split(['«', '»']).enumerate();
    let masked: String = pieces.map(|(at, it)| if at % 2 == 1 { MASK } else { it }).collect();
    for given in [line.replace(['«', '»'], ""), masked.clone()] {
        assert_eq!(mask_command(&Vec::from_iter(given.split('¦'))).join("¦"), masked);
    }
}

/// As arguments, and in scripts with every way of quoting.
#[track_caller]
fn check_everywhere(line: &str) {
    check(line);
    let quoted =
        |quote| format!("{quote}{}{quote}", line.replace('¦', &format!("{quote} {quote}")));
    check(&format!("sh¦-c¦cd /tmp && {}; echo done", quoted("'")));
    if !line.contains('"') {
        check(&format!("bash¦-lc¦{} | cat", quoted("\"")));
        check(&format!("sh¦-c¦ssh host 'cd /; {}'", quoted("\"")));
    }
    if !line.contains([' ', '"', '&', ';', '(']) {
        check(&format!("sh¦-c¦{}&&./next 1", line.replace('¦', " ")));
    }
}

#[test]
fn a_value_is_masked_by_its_name() {
    for line in [
        "./app¦--password=«y»¦--size=3",
        "./app¦--password=«two words»¦4",
        "./app¦--password¦«pä ss»¦input",
        "./app¦--token¦«y»¦-n¦4",
        "./app¦--token¦«123»¦--use_auth_token¦«y»",
        "./app¦--key=«y»¦--api-key¦«2»¦--apiKey=«7»¦-passwd¦«-x9z»",
        "env¦KEY=«y»¦OMP_API_KEY=«1»¦PGPASSWORD=«y»¦SECRET_KEY_BASE=«y»¦SSHPASS=«y»¦N=4¦./app",
        "env¦TOKEN_CI=«abc»¦API_KEYS=«a,b»¦MYSQL_PWD=«y»¦DB_PASS_2=«y»¦./app",
        "java¦-Ddb.password=«y»¦-Djavax.net.ssl.keyStorePassword=«y»¦Main",
        "mpiexec¦-x¦HF_TOKEN=«y»¦--env=AWS_SECRET_ACCESS_KEY=«a/b+c=»¦./app",
        "srun¦--export=ALL,WANDB_API_KEY=«y»¦./app",
        "./app¦--db¦host=h password=«y» port=5",
        "./app¦Server=h;Pwd=«y»",
        r#"./app¦{"user": "me", "password": "«a\"b»", "n": 1}"#,
        "curl¦-H¦Authorization: Bearer «y»¦-H¦X-Api-Key: «y»¦https://h/",
        "curl¦--header=Authorization: Basic «eTp5»¦-HAuthorization:Bearer «y»",
        "curl¦Authorization:¦Bearer¦«y»¦https://h/",
        "curl¦-u¦me:«y»¦--user=me:«y»¦https://h/?page=2&access_token=«y»&n=1",
        "openssl¦rsa¦-passin¦pass:«y»",
        "mpiexec¦-genv¦API_TOKEN¦«y»¦-env¦DB_PASSWORD¦«y»¦-genv¦OMP_NUM_THREADS¦2¦./app",
        "curl¦-su¦me:«y»¦https://h/",
        "smbclient¦-U¦me%«y»",
        "openssl¦enc¦-k¦«y»",
        "mysql¦-uroot¦-p«y»¦-p¦base",
        "sshpass¦-p¦«y»¦ssh¦-p¦22¦host",
        "aws¦configure¦set¦aws_secret_access_key¦«y»",
    ] {
        check_everywhere(line);
    }
    check("sh¦-c¦TOKEN=«y» ./app --password='«a b»' --secret \"«c;d»\" --n 3 \\\n --token «e\\ f»");
    check("psql¦-c¦ALTER USER me PASSWORD '«y»'");
    check("mysql¦-e¦CREATE USER me IDENTIFIED BY '«y»'");
    check("python¦-c¦connect(host='h', password='«y»', port=1)");
    check("sh¦-c¦./app --password '«never closed»");
}

#[test]
fn a_value_is_masked_by_its_shape() {
    for line in [
        "./app¦postgres://me:«y»@host:5432/base",
        "./app¦--url=redis://:«p@s/s»@host/0",
        "git¦clone¦https://«y»@host/a.git",
        "./app¦me:«y»@tcp(host)/base",
        "./app¦https://hooks.slack.com/services/«T0/B0/y»",
        "./app¦«wJalrXUtnFEMI/K7MDeNg3bPxRfiCYe8AmPl2KeY»",
        "./app¦-----BEGIN PRIVATE KEY-----« abc»",
    ] {
        check_everywhere(line);
    }
    for start in ["ghp_", "github_pat_", "xoxb-", "sk-", "hf_", "AKIA", "AIza", "eyJhbGci.eyJ"] {
        let token = format!("{start}{}", "A1".repeat(10));
        check_everywhere(&format!("./app¦«{token}»¦--with=«{token}»¦next"));
    }
}

#[test]
fn ordinary_arguments_stay() {
    for line in [
        "date¦-u¦+%H:%M",
        "sort¦--key=2¦--key¦2,3nr¦-k2¦-u¦file",
        "./app¦--max-tokens¦100¦--max_new_tokens=5¦--tokens¦7¦--tokenizer¦gpt2¦--eos-token¦END",
        "./app¦--sort-key=name¦--key-size¦4096¦--keys¦1000000¦--token-budget¦4000¦--pass¦2",
        "./app¦--password-file¦p¦--key¦server.pem¦--no-password¦input¦--token¦--verbose",
        "env¦PWD=/home/me¦MONKEY=1¦KEYBOARD=us¦MAX_TOKENS=9¦SSH_AUTH_SOCK=/s¦./app¦--bypass¦l2",
        "docker¦run¦-u¦1000:1000¦-p¦80:80¦-v¦/a/secret:/b¦image:1@sha256:0123abcd",
        "git¦clone¦ssh://git@host:22/a¦git@host:a/b¦https://host:8080/@me¦http://auth:8080/",
        "git¦show¦3241842f0c5d4e6a7b8c9d0e1f2a3b4c5d6e7f80¦sk-learn¦hf_model_dir",
        "./app¦/store/Run2024A/SingleMuon/AOD/v2/File1¦TestMatrixMultiplyWithBlockSize64Threads",
        "mpiexec¦-n¦4¦-host¦a:2,b:2¦./app¦token::parse¦é=ü",
    ] {
        check_everywhere(line);
    }
    check("./app¦¦'¦\\");
}

#[test]
fn a_process_keeps_known_variables_and_its_own_metadata() {
    let of = |pairs: &[(&str, &str)]| Process {
        settings: pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        ..Process::default()
    };
    let kept = [("OMP_NUM_THREADS", "2"), ("OMP_NUM_TEAMS_DEV_1", "4"), ("mesh", "fine")];
    let mut process =
        of(&[&kept[..], &[("OMP_API_KEY", "y"), ("KMP_X", "y"), ("password", "y")]].concat());
    assert!(mask_process(&mut process));
    assert_eq!(process, of(&[&kept[..], &[("password", MASK)]].concat()));
    assert!(!mask_process(&mut process));
}
